import { type ChildProcess, spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { PassThrough } from 'node:stream'
import { fileURLToPath } from 'node:url'
import { afterAll, onTestFinished } from 'vitest'
import { run } from '../../src/cli/program.js'
import { dropEngineIndexes } from '../support/search.js'
import { dropSchemas, postgres, uniqueName } from '../support/stores.js'

type Env = Record<string, string | undefined>
/** A command line: words parted by spaces, or an array where some hold spaces. */
type Args = string | string[]

export const MAIN = fileURLToPath(new URL('../../src/cli/main.ts', import.meta.url))
export const NODE_ARGS = ['--import', import.meta.resolve('tsx'), MAIN]

const toWords = (args: Args) => (Array.isArray(args) ? args : args.split(' ').filter(Boolean))

/** Starts a command in this process. With `answer` it has a terminal, at which that is typed. */
export function start(args: Args, env: Env, answer?: string) {
  const isTTY = answer !== undefined
  const [stdin, stdout, stderr] = [0, 1, 2].map(() => Object.assign(new PassThrough(), { isTTY }))
  if (answer) stdin.end(answer)
  const stop = new AbortController()
  const output = capture(stdout, stderr)
  const done = run(toWords(args), { stdin, stdout, stderr, env, signal: stop.signal }).then(output.result)
  const running = {
    output,
    done,
    stop() {
      stop.abort('SIGTERM')
      return done
    },
  }
  onTestFinished(async () => void (await running.stop()))
  return running
}

/** Starts the command as a process of its own. */
export function spawnCli(args: Args, env: Env, cwd?: string) {
  return watch(
    spawn(process.execPath, [...NODE_ARGS, ...toWords(args)], { env: { PATH: process.env.PATH, ...env }, cwd }),
  )
}

export function watch(child: ChildProcess) {
  const output = capture(child.stdout, child.stderr)
  onTestFinished(() => void child.kill('SIGKILL'))
  return { child, output, done: once(child, 'close').then(([code]) => output.result(code)) }
}

function capture(stdout, stderr) {
  const output = {
    stdout: '',
    stderr: '',
    /** The lines of standard output, as JSON. */
    lines: () => output.stdout.split('\n').flatMap((line) => (line ? [JSON.parse(line)] : [])),
    result: (code: number) => ({ code, stdout: output.stdout, stderr: output.stderr, lines: output.lines }),
  }
  for (const [name, stream] of Object.entries({ stdout, stderr })) {
    stream.setEncoding('utf8').on('data', (text) => {
      output[name] += text
    })
  }
  return output
}

/** The command on a store of its own, and a folder for files. Both are removed after the file's tests. */
export function useCli(extra: Env = {}) {
  const schema = uniqueName('test')
  const folder = mkdtempSync(join(tmpdir(), 'cellstore-cli-'))
  const env = {
    DATABASE_URL: postgres,
    CELLSTORE_DATA_DIR: join(folder, 'store'),
    CELLSTORE_SCHEMA: schema,
    ...extra,
  }
  afterAll(async () => {
    rmSync(folder, { recursive: true, force: true })
    if (postgres) await dropSchemas(schema)
    if (extra.ELASTICSEARCH_URL) await dropEngineIndexes(schema)
  })
  const cellstore = (args: Args, answer?: string) => start(args, env, answer).done
  return {
    schema,
    folder,
    env,
    cellstore,
    /** Runs a command that must succeed, and gives what it printed. */
    async ok(args: Args) {
      const { code, stdout, stderr } = await cellstore(args)
      if (code !== 0) throw new Error(`cellstore ${toWords(args).join(' ')} exited with ${code}: ${stderr}`)
      return stdout
    },
    /** Runs a command with `--json`, and gives the first line's value. */
    json: async (args: Args) => (await cellstore([...toWords(args), '--json'])).lines()[0],
    /** Writes a file into the folder, and gives its path. */
    file(name: string, content: string | Uint8Array) {
      writeFileSync(join(folder, name), content)
      return join(folder, name)
    },
  }
}
