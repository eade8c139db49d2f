import { execFile } from 'node:child_process'
import { existsSync } from 'node:fs'
import { chmod, mkdir, rm, writeFile } from 'node:fs/promises'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'

export const run = promisify(execFile)
export const isRoot: boolean = process.getuid?.() === 0

/** A server cannot start because a program is absent, as opposed to present and failing. */
export class NotInstalledError extends Error {}

interface InstallOptions {
  /** Further packages to install, as `name=version`. */
  companions?: string[]
  /** Completes a new installation before any run can use it. */
  finish?(prefix: string): Promise<unknown>
}

/** The folder holding conda-forge's `name` at `version`, installed on first use and kept between runs. */
export async function condaEnvironment(
  name: string,
  version: string,
  { companions = [], finish }: InstallOptions = {},
): Promise<string> {
  if (!/^\d+(\.\d+)*$/.test(version))
    throw new Error(`"${version}" is not a version of ${name}. Use one like 18 or 2.19.`)
  const cache = cacheFolder()
  const prefix = join(cache, `${name}-${version}`)
  const marker = join(prefix, '.installed')
  if (existsSync(marker)) return prefix

  await run('micromamba', ['--version']).catch((cause: unknown) => {
    throw new NotInstalledError(`micromamba is needed to install ${name} ${version}.`, { cause })
  })
  await mkdir(cache, { recursive: true })
  await chmod(cache, isRoot ? 0o755 : 0o700)
  // Loaded only to install, because loading it adds signal handlers.
  const { lock } = await import('proper-lockfile')
  const release = await lock(cache, {
    lockfilePath: join(cache, 'install.lock'),
    stale: 30_000,
    retries: { retries: 1200, factor: 1, minTimeout: 500 },
  })
  try {
    if (existsSync(marker)) return prefix
    console.error(`Installing ${name} ${version} from conda-forge into ${prefix} (first run only)`)
    await rm(prefix, { recursive: true, force: true })
    const channel = ['--override-channels', '--channel', 'conda-forge']
    const packages = [`${name}=${version}`, ...companions]
    await run('micromamba', ['create', '--yes', '--quiet', '--prefix', prefix, ...channel, ...packages])
    await finish?.(prefix)
    await run('chmod', ['-R', 'a+rX,go-w', prefix])
    await writeFile(marker, '')
    return prefix
  } finally {
    await release()
  }
}

// Never the temporary folder, where another user could plant programs. Root's servers cannot read root's home.
function cacheFolder(): string {
  return join(isRoot ? '/var/cache' : process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'cellstore')
}
