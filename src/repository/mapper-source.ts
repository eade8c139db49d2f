import type { RowAccess } from '../engine/rows/access.js'
import { checkName, isRecord } from '../model/arguments.js'
import { hasCode } from '../model/errors.js'
import type { Table } from '../model/table.js'
import { RowMapper } from './mapper.js'

/** One of a repository's operations. It takes in its arguments before it first waits. */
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
        // The table may have been made again with another key.
        if (!hasCode(error, 'INVALID_KEY', 'KEY_CHANGED') || (await access.loadTable(name)).id === cached.id)
          throw error
      }
    }
    const copied = copy(args, 0) as typeof args
    return access.accept((open) => {
      const lookup = pending.get(name) ?? open.loadTable(name).finally(() => pending.delete(name))
      pending.set(name, lookup)
      return lookup.then((table) => operation(mapperOf(table), open, ...copied))
    })
  }
}

function mapperOf(table: Table): RowMapper {
  const mapper = mappers.get(table) ?? RowMapper.untyped(table)
  mappers.set(table, mapper)
  return mapper
}

/** Keeps arguments as they were at the call. Unlike `structuredClone`, it lets signals and callbacks through. */
function copy(value: unknown, depth: number): unknown {
  if (depth > MAX_COPY_DEPTH) return value
  if (value instanceof Uint8Array) return new Uint8Array(value)
  if (Array.isArray(value)) return value.map((item) => copy(item, depth + 1))
  return isRecord(value)
    ? Object.fromEntries(Object.entries(value).map(([name, item]) => [name, copy(item, depth + 1)]))
    : value
}
