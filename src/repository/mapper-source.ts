import { runCall } from '../engine/call.js'
import type { RowAccess } from '../engine/rows/access.js'
import { checkName, isRecord, propertyNames } from '../model/arguments.js'
import { MAX_TIMEOUT_MS } from '../model/call.js'
import { hasCode } from '../model/errors.js'
import type { Table } from '../model/table.js'
import { RowMapper } from './mapper.js'

/** One of a repository's operations. It takes in its arguments, of which options come last, before it first waits. */
export type Operation<Args extends unknown[], T> = (mapper: RowMapper, access: RowAccess, ...args: Args) => Promise<T>

/** Runs an operation with a table's mapper: a definition's, which is at hand, or one made from the catalog. */
export interface MapperSource {
  <Args extends unknown[], T>(access: RowAccess, operation: Operation<Args, T>, ...args: Args): Promise<T>
  /** The definition's mapper; the untyped face has none at hand. */
  readonly mapper?: RowMapper
}

export function definedMapper(mapper: RowMapper): MapperSource {
  const run: MapperSource = (access, operation, ...args) => operation(mapper, access, ...args)
  return Object.assign(run, { mapper })
}

const mappers = new WeakMap<Table, RowMapper>()
/** Calls that find a table still being looked up wait for the same answer, which keeps them in order. */
const lookups = new WeakMap<RowAccess, Map<string, Promise<Table>>>()
/** Deeper than any argument that an operation takes. */
const MAX_COPY_DEPTH = 100

export function catalogMapper(name: string): MapperSource {
  checkName(name, 'table')
  return async (access, operation, ...args) => {
    const pending = lookups.get(access) ?? new Map<string, Promise<Table>>()
    lookups.set(access, pending)
    const cached = pending.has(name) ? undefined : access.cachedTable(name)
    if (cached) {
      try {
        return await operation(mapperOf(cached), access, ...args)
      } catch (error) {
        // Another process may have changed the table's indexes, or made it again with another key.
        const mayBeStale = hasCode(error, 'INVALID_KEY', 'KEY_CHANGED', 'INDEX_NOT_FOUND', 'SYNC_REQUIRED')
        if (!mayBeStale || (await access.loadTable(name)).revision === cached.revision) throw error
      }
    }
    const copied = copy(args, 0, new Map()) as typeof args
    const options = copied.at(-1)
    return access.accept(async (open) => {
      const table = await runCall(isRecord(options) ? options : undefined, MAX_TIMEOUT_MS, () => {
        const lookup = pending.get(name) ?? open.loadTable(name).finally(() => pending.delete(name))
        pending.set(name, lookup)
        return lookup
      })
      return operation(mapperOf(table), open, ...copied)
    })
  }
}

function mapperOf(table: Table): RowMapper {
  const mapper = mappers.get(table) ?? RowMapper.untyped(table)
  mappers.set(table, mapper)
  return mapper
}

/** Keeps arguments as they were at the call. Unlike `structuredClone`, it lets signals and callbacks through. */
function copy(value: unknown, depth: number, copies: Map<unknown, unknown>): unknown {
  if (value instanceof Uint8Array) return new Uint8Array(value)
  if (depth > MAX_COPY_DEPTH || !(Array.isArray(value) || isRecord(value))) return value
  if (copies.has(value)) return copies.get(value)
  // What refers back to this gets the original, and is refused later like any other cycle.
  copies.set(value, value)
  const inner = (item: unknown): unknown => copy(item, depth + 1, copies)
  const result = Array.isArray(value) ? value.map(inner) : copyRecord(value, inner)
  copies.set(value, result)
  return result
}

function copyRecord(record: Record<string, unknown>, inner: (item: unknown) => unknown): object {
  const own = Object.fromEntries(Object.entries(record).map(([name, item]) => [name, inner(item)]))
  // A class's getters stay getters, since a row takes only those that are declared.
  const getters = propertyNames(record)
    .filter((name) => !Object.hasOwn(own, name))
    .map((name) => [name, { get: () => record[name] }])
  return getters.length === 0
    ? own
    : Object.setPrototypeOf(own, Object.defineProperties({}, Object.fromEntries(getters)))
}
