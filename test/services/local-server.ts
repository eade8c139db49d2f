import { type ChildProcess, spawn } from 'node:child_process'
import { randomInt } from 'node:crypto'
import { once } from 'node:events'
import { mkdtemp, open, readFile } from 'node:fs/promises'
import type { Socket } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import getPort from 'get-port'
import { isRoot, run } from './conda.js'

export const LOOPBACK = '127.0.0.1'
export const STARTUP_TIMEOUT_MS = 180_000

/** A server on loopback that belongs to this process, and is removed when this process ends, however it ends. */
export interface LocalServer {
  readonly url: string
  readonly port: number
  /** Holds the server's data, and its output in `server.log`. */
  readonly folder: string
  /** The server's process id, while it runs. */
  readonly pid: number | undefined
  /** Shuts down cleanly, and keeps the data. */
  stop(): Promise<void>
  /** Ends the server with no chance to flush anything, and keeps the data. */
  crash(): Promise<void>
  /** Starts again on the same port and data, after a clean stop if it still runs. Resolves once it answers. */
  restart(): Promise<void>
  /** Ends the server and deletes its data. */
  destroy(): Promise<void>
}

export type Command = readonly [program: string, ...args: string[]]

/** What differs between one kind of server and another. Commands run in the server's folder. */
export interface ServerRecipe {
  name: string
  stopSignal: NodeJS.Signals
  crashSignal: NodeJS.Signals
  writeFiles(folder: string): Promise<unknown>
  initialize?: Command
  command(folder: string, port: number): Command
  environment?(folder: string): Record<string, string>
  url(port: number): string
  /** Rejects unless this very server answers at `url`. */
  probe(url: string): Promise<void>
}

/** The account that servers run under: Postgres and OpenSearch both refuse root. */
export async function serverAccount(): Promise<{ uid?: number; gid?: number }> {
  if (!isRoot) return {}
  const id = async (flag: string): Promise<number> => Number((await run('id', [flag, 'nobody'])).stdout)
  return { uid: await id('-u'), gid: await id('-g') }
}

export async function startLocalServer(recipe: ServerRecipe): Promise<LocalServer> {
  const account = await serverAccount()
  const folder = await mkdtemp(join(tmpdir(), `cellstore-${recipe.name.toLowerCase()}-`))
  const janitor = startJanitor(folder, recipe.crashSignal)
  const logPath = join(folder, 'server.log')
  const log = await open(logPath, 'a')
  let child: ChildProcess | undefined
  let port = await freePort()

  async function launch([program, ...args]: Command): Promise<ChildProcess> {
    // Detached, so that Ctrl-C reaches only this process, which may still need the server to tidy up.
    const launched = spawn(program, args, {
      ...account,
      cwd: folder,
      env: { PATH: process.env.PATH, HOME: folder, LC_ALL: 'C', ...recipe.environment?.(folder) },
      detached: true,
      stdio: ['ignore', log.fd, log.fd],
    })
    janitor.watch(launched.pid)
    await once(launched, 'spawn')
    child = launched
    return launched.once('exit', () => {
      child = undefined
      janitor.watch(undefined)
    })
  }

  async function failure(what: string, cause?: unknown): Promise<Error> {
    const output = (await readFile(logPath, 'utf8')).slice(-4000)
    return new Error(`${recipe.name} ${what}. Its output ends:\n${output}`, { cause })
  }

  async function start(): Promise<void> {
    const server = await launch(recipe.command(folder, port))
    const deadline = Date.now() + STARTUP_TIMEOUT_MS
    for (;;) {
      try {
        await recipe.probe(recipe.url(port))
        return server.unref()
      } catch (cause) {
        if (!child) throw await failure('exited while starting', cause)
        if (Date.now() > deadline) throw await failure(`did not answer in ${STARTUP_TIMEOUT_MS / 1000} s`, cause)
        await sleep(100)
      }
    }
  }

  async function end(signal: NodeJS.Signals): Promise<void> {
    if (!child) return
    child.ref()
    child.kill(signal)
    await once(child, 'exit')
  }

  async function destroy(): Promise<void> {
    await end(recipe.crashSignal)
    await log.close()
    await janitor.finish()
  }

  try {
    await recipe.writeFiles(folder)
    if (isRoot) await run('chown', ['-R', `${account.uid}:${account.gid}`, folder])
    if (recipe.initialize) {
      const [code] = await once(await launch(recipe.initialize), 'exit')
      if (code !== 0) throw await failure('could not create its data folder')
    }
    await start().catch(async (error: Error) => {
      // Another run can take the port between our choosing it and the server binding it.
      if (!error.message.includes('Address already in use')) throw error
      port = await freePort()
      await start()
    })
  } catch (error) {
    await destroy()
    throw error
  }

  return {
    url: recipe.url(port),
    port,
    folder,
    get pid(): number | undefined {
      return child?.pid
    },
    stop: () => end(recipe.stopSignal),
    crash: () => end(recipe.crashSignal),
    restart: () => end(recipe.stopSignal).then(start),
    destroy,
  }
}

// Below the range of outgoing connections, one of which could otherwise take the port while the server is down.
function freePort(): Promise<number> {
  return getPort({ host: LOOPBACK, port: Array.from({ length: 50 }, () => randomInt(12_000, 32_000)) })
}

const JANITOR_SCRIPT = `
  while read -r line; do pid=$line; done
  if [ -n "$pid" ]; then
    kill -s "$2" -- "-$pid"
    tries=100
    while kill -0 "$pid" && [ $((tries -= 1)) -gt 0 ]; do sleep 0.1; done
  fi
  rm -rf "$1"`

/**
 * A shell that ends the watched process and deletes `folder` once its input closes. The system closes it when this
 * process ends, so it covers SIGKILL as no exit handler can, and leaves signal handling to the caller.
 */
function startJanitor(
  folder: string,
  signal: NodeJS.Signals,
): { watch(pid: number | undefined): void; finish(): Promise<unknown> } {
  const shell = spawn('/bin/sh', ['-c', JANITOR_SCRIPT, 'janitor', folder, signal.replace('SIG', '')], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  })
  const input = shell.stdin as Socket
  const exited = once(shell, 'exit')
  shell.unref()
  input.unref()
  return {
    watch: (pid) => input.write(`${pid ?? ''}\n`),
    finish() {
      shell.ref()
      input.end()
      return exited
    },
  }
}
