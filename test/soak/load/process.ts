import { setTimeout as sleep } from 'node:timers/promises'
import type { AccessKey } from '../../../src/endpoint/index.js'
import { CellstoreError, type ConnectOptions, connect, type Logger, type Store } from '../../../src/index.js'
import type { RowTable } from '../tables.js'
import type { Share } from './choices.js'

/** What a worker or an endpoint is started with. */
export interface ProcessSettings {
  /** Unique to each start of a process. */
  readonly name: string
  readonly seed: string
  readonly folder: string
  readonly schema: string
  readonly postgres: string
  readonly elasticsearch: string
  readonly key: AccessKey
  readonly endpointPort: number
  readonly callers: number
  readonly share: Share
  /** The tables whose options this worker changes. One worker to a table keeps those changes in a known order. */
  readonly administers: readonly RowTable[]
}

export type Command = 'run' | 'rest'
/** `rested`: its calls have ended, and then a write went through by each of its ways. */
export type Report = 'ready' | 'rested' | { readonly answered: number }

export const TIMEOUT_MS = 3000

const log = (fields: object, message: string): void => console.log(new Date().toISOString(), message, fields)
export const logger: Logger = { debug() {}, info() {}, warn: log, error: log }

/** For the first line of a child process, which then ends with its parent. */
export function readSettings(): ProcessSettings {
  process.on('disconnect', () => process.exit())
  return JSON.parse(process.env.SOAK_SETTINGS as string)
}

export function report(message: Report): void {
  process.send?.(message)
}

/** Waits for Postgres, as a supervisor would by starting the process again. */
export async function connectWhenUp(options: ConnectOptions): Promise<Store> {
  for (;;) {
    try {
      return await connect({ timeoutMs: TIMEOUT_MS, logger, ...options })
    } catch (error) {
      if (!(error instanceof CellstoreError && error.retryable)) throw error
      await sleep(100)
    }
  }
}
