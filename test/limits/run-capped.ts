import { execFile } from 'node:child_process'
import { extname } from 'node:path'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import type { Finding, Request } from './capped.js'

/** The heap that each group of cases may use. The heavy ones have 250,000 calls waiting. */
export const HEAP_MEGABYTES: Record<Request['group'], number> = { rows: 192, search: 192, faces: 192, heavy: 640 }

/** Rejects if the cases run out of heap, or of time. */
export async function runCapped(request: Request, timeoutMs: number): Promise<Finding[]> {
  const extension = extname(import.meta.url)
  const script = fileURLToPath(new URL(`capped${extension}`, import.meta.url))
  const flags = [
    `--max-old-space-size=${HEAP_MEGABYTES[request.group]}`,
    ...(extension === '.ts' ? ['--import=tsx'] : []),
  ]
  const { stdout } = await promisify(execFile)(process.execPath, [...flags, script], {
    env: { ...process.env, LIMITS_REQUEST: JSON.stringify(request) },
    timeout: timeoutMs,
    killSignal: 'SIGKILL',
  })
  return stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
}
