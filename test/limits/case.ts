import { defineTable, type Repository, type Store, type UntypedShape } from '../../src/index.js'

export type Table = Repository<UntypedShape>

/** One limit, and a real use of the store whose size it bounds. */
export interface Case {
  readonly limit: number
  /** Throws unless the use works and gives the right answer. */
  use(size: number, store: Store): Promise<unknown>
  /** The code that a larger use fails with. Default `LIMIT_EXCEEDED`; `null` where no size is refused. */
  readonly code?: string | null
  /** A size far past the limit, which must be refused without exhausting the stack or the heap. Default 100,000. */
  readonly far?: number
}

let tables = 0

/** Cases build their definitions at any size, which no type can follow. */
export async function createTable(store: Store, spec: object): Promise<Table> {
  const { name } = await store.createTable(defineTable(`t${tables++}`, spec as never))
  return store.table(name)
}

/** Makes something on its first use. */
export function lazily<T>(make: (store: Store) => Promise<T>): (store: Store) => Promise<T> {
  let made: Promise<T> | undefined
  return (store) => (made ??= make(store))
}

export function times<T>(count: number, item: (at: number) => T): T[] {
  return Array.from({ length: count }, (_, at) => item(at))
}

/** An object with properties `c0`, `c1` and so on. */
export function columns<T>(count: number, value: (at: number) => T): Record<string, T> {
  return Object.fromEntries(times(count, (at) => [`c${at}`, value(at)]))
}

export function nest<T>(levels: number, innermost: T, wrap: (inner: T) => T): T {
  let outer = innermost
  for (let level = 1; level < levels; level++) outer = wrap(outer)
  return outer
}
