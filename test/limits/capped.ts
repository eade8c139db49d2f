// Runs cases in a process whose heap is capped, and prints a line of JSON for each.
import { connect } from '../../src/index.js'
import type { Case } from './case.js'
import { FACE_CASES } from './faces.js'
import { HEAVY_CASES } from './heavy.js'
import { ROW_CASES } from './rows.js'
import { SEARCH_CASES } from './search.js'

const GROUPS = { rows: ROW_CASES, search: SEARCH_CASES, faces: FACE_CASES, heavy: HEAVY_CASES }

export interface Request {
  readonly group: keyof typeof GROUPS
  readonly postgres: string
  readonly elasticsearch?: string | undefined
  readonly schema: string
  readonly distribute?: boolean
}

export interface Finding {
  readonly name: string
  readonly limit: number
  /** The code that a use past the limit should fail with; `null` if there is no limit. */
  readonly code: string | null
  /** What went wrong at the limit, just past it or far past it. */
  readonly problems: readonly string[]
  /** This process's CPU time for the use at the limit, and for the one far past it. */
  readonly cpuMs: readonly number[]
}

const { group, ...options }: Request = JSON.parse(process.env.LIMITS_REQUEST as string)
const store = await connect({ ...options, jobs: false, timeoutMs: 120_000 })

async function examine(name: string, { limit, use, code = 'LIMIT_EXCEEDED', far = 100_000 }: Case): Promise<Finding> {
  const problems: string[] = []
  const attempt = async (size: number, expected: string): Promise<number> => {
    const before = process.cpuUsage()
    const outcome = await Promise.resolve()
      .then(() => use(size, store))
      .then(
        () => ({ code: 'ok', message: '' }),
        (error) => error,
      )
    if (outcome.code !== expected)
      problems.push(`${size} gave ${outcome.code}, not ${expected}: ${outcome.message.slice(0, 300)}`)
    if (outcome.name === 'CellstoreError' && outcome.message.length > 1000) problems.push(`${size} gave a huge message`)
    const { user, system } = process.cpuUsage(before)
    return Math.round((user + system) / 1000)
  }
  const cpuMs = [await attempt(limit, 'ok')]
  if (code) {
    await attempt(limit + 1, code)
    cpuMs.push(await attempt(far, code))
  }
  return { name, limit, code, problems, cpuMs }
}

for (const [name, one] of Object.entries(GROUPS[group])) console.log(JSON.stringify(await examine(name, one)))
await store.close()
