import { isDeepStrictEqual } from 'node:util'
import { quote } from '../../model/arguments.js'
import { fail } from '../../model/errors.js'
import { FOREVER } from '../../model/retention.js'
import type { Table } from '../../model/table.js'
import { gatherFunction } from '../citus/gather.js'
import { quoteIdentifier, type Session } from '../database.js'
import { StorageNames } from '../rows/names.js'
import { largeValueFunction, prepareReportSchema } from './functions.js'
import { createKeyIndex, dropReportIndexes, hasKeyIndex } from './indexes.js'
import { reportSchema } from './names.js'
import { historyQuery, rowsQuery, type ViewColumn, type ViewQuery } from './queries.js'
import { type Dependent, readColumns, readDependents, readSettings, revokeAll } from './view-catalog.js'

/** Names the empty place of a column that was removed or retyped while other objects depended on the view. */
const RETIRED = 'retired$'

/** Keeps a table's two reporting views in step with its entry, inside the transaction that changes it. */
export class ReportViews {
  readonly #session: Session
  readonly #schemaName: string

  constructor(session: Session, schemaName: string) {
    this.#session = session
    this.#schemaName = schemaName
  }

  async create(table: Table): Promise<void> {
    const session = this.#session
    const names = new StorageNames(session.schema, table)
    const expires = table.options.timeToLive !== FOREVER
    await prepareReportSchema(session, this.#schemaName)
    await session.query(largeValueFunction(names))
    if (expires) await createKeyIndex(session, names, table)
    for (const query of this.#queries(table, expires)) await session.query(`create ${this.#definition(query)}`)
  }

  /** Runs no DDL unless the views' text changes, which no option does. */
  async alter(before: Table, after: Table): Promise<void> {
    if (!isDeepStrictEqual(this.#queries(before, false), this.#queries(after, false))) await this.refresh(after)
  }

  async refresh(table: Table): Promise<void> {
    const keyIndexed = await hasKeyIndex(this.#session, new StorageNames(this.#session.schema, table))
    for (const query of this.#queries(table, keyIndexed)) await this.#replace(table, query)
  }

  /** Makes the views read the rows from the workers. */
  async distribute(table: Table): Promise<void> {
    const names = new StorageNames(this.#session.schema, table)
    await this.#session.query(gatherFunction(names))
    await dropReportIndexes(this.#session, names)
    await this.refresh(table)
    await this.#session.query(`drop function ${names.qualified('large')}`)
  }

  /** Fails as {@link alter} would if the views could not follow `table`, and changes nothing. */
  async check(table: Table): Promise<void> {
    for (const query of this.#queries(table, false)) await this.#inspect(table, query)
  }

  async drop(table: Table): Promise<void> {
    const session = this.#session
    const names = new StorageNames(session.schema, table)
    const views = this.#queries(table, false).map((query) => this.#qualified(query))
    const dependents: Dependent[] = []
    for (const view of views) dependents.push(...(await readDependents(session, view)))
    refuseInUse(table, dependents, 'be deleted', 'its reporting views')
    await session.query(`
      drop view if exists ${views.join(', ')};
      drop function if exists ${names.qualified('large')}, ${names.qualified('gather')}`)
  }

  /**
   * Postgres lets a view gain columns at its end, and no more. For any other change, a view that nothing depends on
   * is made anew. One that has dependents, which may be another role's, stays and retires the column instead.
   */
  async #replace(table: Table, query: ViewQuery): Promise<void> {
    const session = this.#session
    const view = this.#qualified(query)
    const { current, stale, dependents } = await this.#inspect(table, query)
    const names = query.columns.map(({ name }) => name)
    const settings = await readSettings(session, view, names)
    if (dependents.length === 0 && !current.every(({ name }, at) => name === names[at] && !stale.has(name))) {
      await session.query(`drop view ${view}; create ${this.#definition(query)}`)
      // Default privileges must not bring back a grant that was revoked.
      await revokeAll(session, view)
    } else {
      const kept: ViewColumn[] = []
      for (const [at, { name, type }] of current.entries()) {
        const retired = `${RETIRED}${at + 1}`
        if (stale.has(name) && name !== retired)
          await session.query(`alter view ${view} rename ${quoteIdentifier(name)} to ${retired}`)
        kept.push(
          stale.has(name)
            ? { name: retired, type, value: `null::${type}` }
            : (query.columns[names.indexOf(name)] as ViewColumn),
        )
      }
      const columns = [...new Set([...kept, ...query.columns])]
      await session.query(`create or replace ${this.#definition({ ...query, columns })}`)
    }
    if (settings.length > 0) await session.query(settings.join('; '))
  }

  /** The view as it is, and which of its columns `query` removes or retypes. */
  async #inspect(
    table: Table,
    query: ViewQuery,
  ): Promise<{ current: Omit<ViewColumn, 'value'>[]; stale: Set<string>; dependents: Dependent[] }> {
    const view = this.#qualified(query)
    const current = await readColumns(this.#session, view)
    const dependents = await readDependents(this.#session, view)
    const types = new Map(query.columns.map(({ name, type }) => [name, type]))
    const stale = new Set(current.filter(({ name, type }) => types.get(name) !== type).map(({ name }) => name))
    const broken = dependents.filter(({ column }) => column && stale.has(column) && !column.startsWith(RETIRED))
    const columns = [...new Set(broken.map(({ column }) => quote(column as string)))].join(', ')
    refuseInUse(table, broken, 'be changed', `its reporting view's ${columns}, which would be removed or retyped`)
    return { current, stale, dependents }
  }

  #queries(table: Table, keyIndexed: boolean): ViewQuery[] {
    const names = new StorageNames(this.#session.schema, table)
    return [rowsQuery(names, table, keyIndexed), historyQuery(names, table, keyIndexed)]
  }

  #qualified({ name }: ViewQuery): string {
    return `${quoteIdentifier(reportSchema(this.#schemaName))}.${quoteIdentifier(name)}`
  }

  /** The barrier keeps a reader's own functions and casts from running on rows that the view leaves out. */
  #definition(query: ViewQuery): string {
    const columns = query.columns.map(({ name, value }) => `${value} as ${quoteIdentifier(name)}`)
    return `view ${this.#qualified(query)} with (security_barrier) as select ${columns.join(', ')} from ${query.source}`
  }
}

function refuseInUse({ name }: Table, found: readonly Dependent[], change: string, used: string): void {
  const dependents = [...new Set(found.map(({ object }) => object))]
  if (dependents.length === 0) return
  fail(
    'VIEW_IN_USE',
    `Table ${quote(name)} cannot ${change}: other objects depend on ${used}. Change or drop them first: ${dependents.join(', ')}.`,
    { table: name, dependents },
  )
}
