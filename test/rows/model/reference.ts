// R1-R8 stated again, as plainly as possible and with nothing from src: every row in memory, every version in a list.

export type Value = string | bigint
export interface Options {
  timeToLive: number
  maxVersions: number
  maxVersionOffset: number
  allowUpdate: boolean
  updateFullRow: boolean
}
export interface Version {
  version: number
  value: Value
}
export interface Write {
  kind: 'put' | 'update' | 'delete'
  id: number
  set: Record<string, Value>
  version?: number
  increment?: string
  remove?: string
  removeVersion?: [column: string, version: number]
  ifExists?: boolean
  ifEquals?: [column: string, value: Value, anyVersion: boolean]
}

interface Row {
  columns: Map<string, Version[]>
  keyOnlyAt?: number
}

const sec = (ms: number) => Math.floor(ms / 1000)

export class Reference {
  rows = new Map<number, Row>()

  constructor(
    public options: Options,
    public now: number,
  ) {}

  expired(version: number) {
    return this.options.timeToLive !== -1 && sec(version) < sec(this.now) - this.options.timeToLive
  }

  /** What a reader sees of a row. */
  read(id: number): Record<string, Version[]> | undefined {
    const row = this.rows.get(id)
    const columns = [...(row?.columns ?? [])]
      .map(
        ([name, versions]) =>
          [name, versions.slice(0, this.options.maxVersions).filter((v) => !this.expired(v.version))] as const,
      )
      .filter(([, versions]) => versions.length > 0)
    const keyOnly = row?.keyOnlyAt !== undefined && !this.expired(row.keyOnlyAt)
    return columns.length > 0 || keyOnly ? Object.fromEntries(columns) : undefined
  }

  /** Forgets whatever is invalid now. */
  sweep() {
    for (const id of this.rows.keys()) this.sweepRow(id)
  }

  /** Returns the error code, or `'ok'`. */
  write(write: Write): string {
    const { kind, id, set, version, increment, remove, removeVersion, ifExists, ifEquals } = write
    const { maxVersionOffset, maxVersions, allowUpdate, updateFullRow } = this.options
    if (kind === 'update' && !allowUpdate) return 'UPDATE_NOT_ALLOWED'
    if (version !== undefined) {
      if (updateFullRow) return 'VERSION_NOT_ALLOWED'
      const outside =
        sec(version) < sec(this.now) - maxVersionOffset || sec(version) >= sec(this.now) + maxVersionOffset
      if (outside || this.expired(version)) return 'VERSION_OUT_OF_RANGE'
    }
    const seen = this.read(id)
    if (ifExists !== undefined && ifExists !== (seen !== undefined)) return 'CONDITION_FAILED'
    if (ifEquals && !seen?.[ifEquals[0]]?.slice(0, ifEquals[2] ? undefined : 1).some((v) => v.value === ifEquals[1])) {
      return 'CONDITION_FAILED'
    }
    const counter = increment === undefined ? 0n : (seen?.[increment]?.[0]?.value ?? 0n)
    if (typeof counter !== 'bigint') return 'TYPE_MISMATCH'

    // R5 lets a write drop what is invalid.
    const columns = new Map(kind === 'update' ? Object.entries(seen ?? {}) : [])
    const values = { ...set, ...(increment && { [increment]: counter + 1n }) }
    const newest = (names: string[]) => Math.max(-1, ...names.map((name) => columns.get(name)?.[0]?.version ?? -1))
    const next = (top: number) =>
      top < this.now ? this.now : maxVersions > 1 && top + 1 < this.now + 1000 ? top + 1 : top
    const rowVersion = updateFullRow ? next(newest([...columns.keys()])) : undefined
    const place = (name: string, at: number, value: Value) => {
      const others = (columns.get(name) ?? []).filter((v) => v.version !== at)
      columns.set(name, [...others, { version: at, value }].sort((a, b) => b.version - a.version).slice(0, maxVersions))
    }
    for (const [name, value] of Object.entries(values))
      place(name, version ?? rowVersion ?? next(newest([name])), value)
    if (remove) columns.delete(remove)
    if (removeVersion) {
      const [name, gone] = removeVersion
      const left = (columns.get(name) ?? []).filter((v) => v.version !== gone)
      if (left.length > 0) columns.set(name, left)
      else columns.delete(name)
    }
    if (rowVersion !== undefined) for (const [name, [top]] of [...columns]) place(name, rowVersion, top.value)

    const exists = kind === 'put' || (kind === 'update' && (seen !== undefined || Object.keys(values).length > 0))
    if (exists) this.rows.set(id, { columns, keyOnlyAt: columns.size === 0 ? this.now : undefined })
    else this.rows.delete(id)
    return 'ok'
  }

  private sweepRow(id: number) {
    const seen = this.read(id)
    if (seen) (this.rows.get(id) as Row).columns = new Map(Object.entries(seen))
    else this.rows.delete(id)
  }
}
