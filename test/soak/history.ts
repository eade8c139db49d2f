import { createReadStream, openSync, readdirSync, writeSync } from 'node:fs'
import { join } from 'node:path'
import type { SharedClock } from './clock.js'
import type { RowTable, Settings } from './tables.js'

/** What a caller asks for. */
export interface Call {
  readonly kind:
    | ('put' | 'update' | 'delete' | 'get' | 'versions' | 'search')
    | ('increment' | 'count' | 'transfer' | 'balance')
    | ('options' | 'index-ttl' | 'rebuild' | 'job')
  readonly table: RowTable | 'counters' | 'accounts'
  readonly key: number
  /** Default: the library, outside a transaction. */
  readonly via?: 'transaction' | 'endpoint' | undefined
  /** What a write does to column `b`. A large value is stored beside the row. */
  readonly b?: 'small' | 'large' | 'remove' | undefined
  readonly ifA?: string | undefined
  readonly ifExists?: boolean | undefined
  readonly settings?: Settings | undefined
}

/** The id of the call that wrote a value, and the second of its version if the read gave that. */
export type Cell = readonly [id: string, second?: number]
/** Each column's cells, newest first. A missing row has none. */
export type Seen = Readonly<Record<'a' | 'b', readonly Cell[]>>

export interface Result {
  readonly saw?: Seen | undefined
  /** A counter's value, the sum of some accounts, or how much a job removed. */
  readonly n?: number | undefined
}

/** A call and what came of it. */
export interface Operation extends Call, Result {
  readonly id: string
  /** `ok`, or an error's code. A call whose process was killed has `OUTCOME_UNKNOWN`. */
  readonly outcome: string
  readonly message?: string
  /** Microseconds on the machine's monotonic clock. */
  readonly start: number
  readonly end: number
  /** The shared clock's seconds at those times. */
  readonly clockStart: number
  readonly clockEnd: number
}

export const UNKNOWN = 'OUTCOME_UNKNOWN'

/** Writes each call down before it is made, so that `kill -9` loses none. */
export class Recorder {
  readonly #name: string
  readonly #file: number
  readonly #clock: SharedClock
  #count = 0

  constructor(folder: string, name: string, clock: SharedClock) {
    this.#name = name
    this.#file = openSync(join(folder, `${name}.history`), 'ax')
    this.#clock = clock
  }

  async record(call: Call, perform: (id: string) => Promise<Result | undefined>): Promise<Operation> {
    const id = `${this.#name}.${this.#count++}`
    const begun = { ...call, id, start: microseconds(), clockStart: this.#clock.seconds }
    writeSync(this.#file, `${JSON.stringify(begun)}\n`)
    const result = await perform(id).then(
      (result) => ({ outcome: 'ok', ...result }),
      ({ code, message, stack }) => ({
        outcome: String(code ?? stack),
        message: code === 'CONDITION_FAILED' ? undefined : message,
      }),
    )
    const ended = { id, ...result, clockEnd: this.#clock.seconds, end: microseconds() }
    writeSync(this.#file, `${JSON.stringify(ended)}\n`)
    return { ...begun, ...ended }
  }
}

/** The operations that every process recorded in `folder`, by their start. */
export async function readHistory(folder: string): Promise<Operation[]> {
  const operations: Operation[] = []
  for (const file of readdirSync(folder).filter((name) => name.endsWith('.history'))) {
    const open = new Map<string, Operation>()
    // What is left at the end was cut short by a kill.
    let rest = ''
    for await (const text of createReadStream(join(folder, file), 'utf8')) {
      const lines = (rest + text).split('\n')
      rest = lines.pop() as string
      for (const line of lines) {
        const entry: Operation = JSON.parse(line)
        const begun = open.get(entry.id)
        if (begun) operations.push(Object.assign(begun, entry))
        if (!open.delete(entry.id)) open.set(entry.id, entry)
      }
    }
    for (const begun of open.values())
      operations.push({ ...begun, outcome: UNKNOWN, end: Infinity, clockEnd: Infinity })
  }
  return operations.sort((x, y) => x.start - y.start)
}

function microseconds(): number {
  return Number(process.hrtime.bigint() / 1000n)
}
