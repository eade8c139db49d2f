import {
  checkArray,
  checkBoolean,
  checkProperties,
  checkRecord,
  getOwn,
  kindOf,
  propertyEntries,
  propertyNames,
  quote,
  setOwn,
} from '../model/arguments.js'
import { CALL_OPTIONS } from '../model/call.js'
import { type CellChange, type Change, type Condition, checkVersion, type WriteResult } from '../model/change.js'
import { fail } from '../model/errors.js'
import type { Key } from '../model/keys.js'
import type { Value } from '../model/values.js'
import { LOOSE_INTEGER } from './columns.js'
import type { Fields, RowMapper } from './mapper.js'
import { toColumnNames } from './reads.js'
import { checkDefined, toFilter } from './where.js'

const GUARDS = ['if', 'ifExists', 'ifRevision']
const DELETE_OPTIONS = [...GUARDS, ...CALL_OPTIONS]
const WRITE_OPTIONS = [...DELETE_OPTIONS, 'version', 'versions']
const WHAT = "the write's options"
const NO_OPTIONS: Fields = {}

// Classes for the reason given at `PendingWrite`: `putRows` keeps many of these alive at once.

class Put implements Change {
  readonly kind = 'put'

  constructor(
    readonly key: Key,
    readonly cells: readonly CellChange[],
    readonly condition: Condition | undefined,
    readonly allocatesKey: boolean,
    readonly safeKey: boolean,
    readonly required: readonly string[],
  ) {}
}

class SetCell {
  readonly kind = 'set'

  constructor(
    readonly column: string,
    readonly value: Value,
    readonly version: number | undefined,
  ) {}
}

export function toPut(mapper: RowMapper, row: unknown, options: unknown): Change {
  const settings = options === undefined ? NO_OPTIONS : checkProperties(options, WRITE_OPTIONS, WHAT)
  // An auto-increment column that is absent asks for a value; one that is undefined is a mistake, as in any key.
  const allocatesKey = mapper.automatic !== undefined && !(mapper.automatic in checkRecord(row, 'A row', 'INVALID_KEY'))
  const key = mapper.toKey(row, allocatesKey)
  const cells = toSets(mapper, row as Fields, settings, true)
  const safeKey = allocatesKey && mapper.column(mapper.automatic as string).kind === 'integer'
  return new Put(key, cells, toCondition(mapper, settings), allocatesKey, safeKey, mapper.required)
}

export function toPutOfVersions(mapper: RowMapper, key: unknown, columns: unknown, options: unknown): Change {
  const settings = options === undefined ? NO_OPTIONS : checkProperties(options, DELETE_OPTIONS, WHAT)
  const cells = propertyEntries(checkRecord(columns, 'The versions')).flatMap(([name, versions = []]) => {
    const column = mapper.column(name)
    return Array.from(checkArray(versions, `The versions of column ${quote(name)}`), (entry): CellChange => {
      const { version, value } = checkProperties(entry, ['version', 'value'], `a version of column ${quote(name)}`)
      return { kind: 'set', column: name, version: checkVersion(version), value: column.toValue(value, name) }
    })
  })
  return {
    kind: 'put',
    key: mapper.toKey(key),
    cells,
    condition: toCondition(mapper, settings),
    required: mapper.required,
  }
}

export function toUpdate(mapper: RowMapper, key: unknown, update: unknown, options: unknown): Change {
  const settings = options === undefined ? NO_OPTIONS : checkProperties(options, WRITE_OPTIONS, WHAT)
  const { set, increment, remove, removeVersions } = checkProperties(
    update,
    ['set', 'increment', 'remove', 'removeVersions'],
    'the update',
  )
  if ((set ?? increment ?? remove ?? removeVersions) === undefined) {
    fail('INVALID_ARGUMENT', 'The update is empty. Give it set, increment, remove or removeVersions.')
  }
  const cells = set === undefined ? [] : toSets(mapper, checkRecord(set, "'set'"), settings, false)
  if (increment !== undefined) {
    for (const [name, by] of propertyEntries(checkRecord(increment, "'increment'")))
      cells.push(toIncrement(mapper, name, by, settings))
  }
  if (remove !== undefined) {
    const written = new Set(cells.filter(({ kind }) => kind === 'set').map(({ column }) => column))
    for (const column of toColumnNames(mapper, remove, "'remove'")) {
      if (written.has(column)) fail('INVALID_ARGUMENT', `Column ${quote(column)} is both set and removed.`, { column })
      cells.push({ kind: 'remove', column })
    }
  }
  if (removeVersions !== undefined) {
    for (const [column, versions] of propertyEntries(checkRecord(removeVersions, "'removeVersions'"))) {
      mapper.column(column)
      for (const version of checkArray(versions, `The versions of column ${quote(column)}`)) {
        cells.push({ kind: 'removeVersion', column, version: checkVersion(version) })
      }
    }
  }
  return {
    kind: 'update',
    key: mapper.toKey(key),
    cells,
    condition: toCondition(mapper, settings),
    required: mapper.required,
  }
}

export function toDelete(mapper: RowMapper, key: unknown, options: unknown): Change {
  const settings = options === undefined ? NO_OPTIONS : checkProperties(options, DELETE_OPTIONS, WHAT)
  return { kind: 'delete', key: mapper.toKey(key), cells: [], condition: toCondition(mapper, settings) }
}

/** What a write's caller gets: a put's key, an update's new counts, nothing for a delete. */
export function fromWrite(mapper: RowMapper, { kind }: Change, { key, incremented }: WriteResult): Fields | undefined {
  if (kind !== 'update') return kind === 'put' ? mapper.fromKey(key) : undefined
  const counts: Fields = {}
  for (const { column, value } of incremented) setOwn(counts, column, mapper.column(column).fromValue(value, column))
  return counts
}

function toSets(mapper: RowMapper, values: Fields, settings: Fields, skipKey: boolean): CellChange[] {
  const shared = settings.version === undefined ? undefined : checkVersion(settings.version)
  const versions = settings.versions === undefined ? undefined : checkRecord(settings.versions, "'versions'")
  if (versions) toColumnNames(mapper, Object.keys(versions))
  const columns = propertyNames(values, mapper.isAttribute).filter(
    (name) => values[name] !== undefined && !(skipKey && mapper.isKeyColumn(name)),
  )
  return columns.map((column) => {
    const input = values[column]
    const declared = mapper.column(column)
    if (input === null && declared.kind !== 'json') {
      fail(
        'INVALID_VALUE',
        `Column ${quote(column)} cannot be null. Leave it out, or delete it with updateRow's 'remove'.`,
        { column },
      )
    }
    const own = versions && getOwn(versions, column)
    return new SetCell(column, declared.toValue(input, column), own === undefined ? shared : checkVersion(own))
  })
}

function toIncrement(mapper: RowMapper, column: string, amount: unknown, { version, versions }: Fields): CellChange {
  const declared = mapper.column(column)
  const by = (declared.kind === 'any' ? LOOSE_INTEGER : declared).toValue(amount, column)
  if (typeof by !== 'bigint' || declared.kind === 'timestamp') {
    fail(
      'INVALID_VALUE',
      `Column ${quote(column)} cannot be incremented: it takes an integer column and a whole amount.`,
      { column },
    )
  }
  if (version !== undefined || (versions && getOwn(versions as Fields, column) !== undefined)) {
    fail(
      'INVALID_ARGUMENT',
      `An increment always lands on top, so column ${quote(column)} cannot be given a version.`,
      { column },
    )
  }
  return { kind: 'increment', column, by, safe: declared.kind === 'integer' }
}

function toCondition(mapper: RowMapper, settings: Fields): Condition | undefined {
  if (settings === NO_OPTIONS) return undefined
  checkDefined(settings, GUARDS, WHAT)
  const { if: where, ifExists, ifRevision } = settings
  if (where === undefined && ifExists === undefined && ifRevision === undefined) return undefined
  if (ifRevision !== undefined && typeof ifRevision !== 'string') {
    fail('INVALID_ARGUMENT', `ifRevision must be the string that getRevision gave, not ${kindOf(ifRevision)}.`)
  }
  return {
    exists: ifExists === undefined ? undefined : checkBoolean(ifExists, 'ifExists'),
    revision: ifRevision,
    filter: where === undefined ? undefined : toFilter(mapper, where, "'if'"),
  }
}
