import pLimit from 'p-limit'
import type { Engine } from '../../engine/engine.js'
import { logFields, type TablestoreError, toTablestoreError } from '../errors.js'
import type { EndpointConfig } from '../options.js'
import { TableFinder } from '../table-finder.js'
import type { Message } from '../wire/protobuf.js'

/** Enough to keep Postgres busy, and few enough that their pages fit in memory. */
const LARGE_READS_AT_ONCE = 16

/** What an operation works with. */
export interface OperationContext {
  readonly engine: Engine
  readonly tables: TableFinder
  readonly maxTables: number
  /** Runs a read whose answer may be megabytes, when its turn comes. */
  readonly largeRead: <T>(read: () => Promise<T>) => Promise<T>
  /** Translates a failure for the client, and logs it if the client will not be told its cause. */
  readonly report: (error: unknown, fields?: Record<string, unknown>) => TablestoreError
}

export interface Operation {
  /** A read-only key may call only those that `read`. */
  readonly access: 'read' | 'write'
  run(body: Uint8Array, context: OperationContext): Promise<Uint8Array>
}

/** Operations by the name in their path. */
export type Operations = Readonly<Record<string, Operation>>

/** Defines an operation. `handle` may throw a `TablestoreError`, or a `CellstoreError`, which is translated. */
export function operation<Request, Response>(
  access: Operation['access'],
  request: Pick<Message<Request, never>, 'decode'>,
  response: Pick<Message<unknown, Response>, 'encode'>,
  handle: (request: Request, context: OperationContext) => Promise<NoInfer<Response>>,
): Operation {
  return { access, run: async (body, context) => response.encode(await handle(request.decode(body), context)) }
}

export function createContext(engine: Engine, { maxTables }: EndpointConfig): OperationContext {
  return {
    engine,
    tables: new TableFinder(engine.catalog),
    maxTables,
    largeRead: pLimit(LARGE_READS_AT_ONCE),
    report(error, fields) {
      const told = toTablestoreError(error)
      if (told !== error && (told.code === 'OTSInternalServerError' || told.code === 'OTSServerUnavailable'))
        engine.logger.error({ ...fields, ...logFields(error) }, 'A Tablestore request failed')
      return told
    },
  }
}
