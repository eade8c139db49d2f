import { setTimeout as sleep } from 'node:timers/promises'
import { quote } from '../../model/arguments.js'
import { MAX_TIMEOUT_MS } from '../../model/call.js'
import { fail } from '../../model/errors.js'
import { LIMITS } from '../../model/limits.js'
import { indexOrder } from '../../model/schema.js'
import type { StoredSecondaryIndex, Table } from '../../model/table.js'
import { type Database, quoteLiteral, type Session, unhurried } from '../database.js'
import { hasSqlState, SQL_STATE } from '../errors.js'
import { nativeValue, StorageNames } from './names.js'
import { membership, sortExpression } from './range-query.js'

/** What a build fails with when another process started the same one at the same moment. */
const RACED = [SQL_STATE.deadlock, SQL_STATE.uniqueViolation, SQL_STATE.duplicateTable]

/**
 * Ends every index that the reporting views can use, so that the index itself passes over the rows that may hold
 * expired cells. The sum keeps the planner from taking the sweep index for this.
 */
export const LIVE_SLOT = '(sweep_slot + 0)'

/** Builds a secondary index as a Postgres index on the heads, so it cannot differ from the table. */
export async function buildSecondaryIndex(
  database: Database,
  table: Table,
  index: StoredSecondaryIndex,
): Promise<void> {
  const names = new StorageNames(database.schema, table)
  const order = indexOrder(table, index)
  const columns = [...order.map((column) => sortExpression(names, column)), LIVE_SLOT]
  // Rows that lack a later column stay in, or the index could not serve a report's filter on its first column alone.
  const [condition] = membership(names, order)
  await refuseLargeValues(database, names, index)
  const definition = `(${columns.join(', ')}) ${condition ? `where ${condition}` : ''}`
  const build = (): Promise<void> => buildIndex(database, names, suffixOf(index), definition)
  await (names.distributed ? alone(database, names, build) : build())
}

/** Citus lets go of the table while its workers build, so another connection holds a lock for the build's length. */
async function alone(database: Database, { heads }: StorageNames, build: () => Promise<void>): Promise<void> {
  const attempt = async (session: Session): Promise<boolean> => {
    // Only tried: a statement that waited would hold a snapshot, and the build would wait for that.
    const [[taken] = []] = await session.query(
      `select pg_try_advisory_xact_lock(hashtextextended('build ${heads}', 0))`,
    )
    if (taken === 't') await build()
    return taken === 't'
  }
  while (!(await database.transaction(attempt, MAX_TIMEOUT_MS))) await sleep(200)
}

/** Builds an index on the heads while writes go on. It waits for another process's build, and replaces one that was cut short. */
export async function buildIndex(
  database: Database,
  names: StorageNames,
  suffix: string,
  definition: string,
): Promise<void> {
  for (;;) {
    // A build holds this lock throughout. So does autovacuum, which has no user, and gives way.
    const [[valid, busy] = []] = await database.query(
      `select (select indisvalid from pg_index where indexrelid = to_regclass($1)),
         exists(
           select from pg_locks l join pg_stat_activity a using (pid)
           where l.relation = $2::regclass and l.mode = 'ShareUpdateExclusiveLock'
             and a.datname = current_database() and a.usesysid is not null)`,
      [names.qualified(suffix), names.heads],
    )
    if (valid === 't') return
    try {
      if (busy === 't') await sleep(200)
      else if (valid === 'f')
        await database.query(unhurried(`drop index concurrently if exists ${names.qualified(suffix)}`))
      else {
        await database.query(
          unhurried(`create index concurrently ${names.local(suffix)} on ${names.heads} ${definition}`),
        )
        // Without statistics on the new expressions, the planner would only guess at them.
        await database.query(unhurried(`analyze ${names.heads}`))
      }
    } catch (error) {
      if (!hasSqlState(error, ...RACED)) throw error
      await sleep(Math.random() * 500)
    }
  }
}

export async function dropSecondaryIndex(session: Session, table: Table, index: StoredSecondaryIndex): Promise<void> {
  await session.query(`drop index if exists ${new StorageNames(session.schema, table).qualified(suffixOf(index))}`)
}

function suffixOf({ id }: StoredSecondaryIndex): string {
  return `index${id}`
}

/** Such a value could be in no bound or cursor, nor in the index if it lies beside the head. Writers refuse new ones. */
async function refuseLargeValues(
  session: Session,
  { heads }: StorageNames,
  index: StoredSecondaryIndex,
): Promise<void> {
  const large = index.key
    .flatMap(({ name, type }) => {
      const value = nativeValue(type, `data->${quoteLiteral(name)}`)
      // Each escape stands for one byte.
      const bytes = type === 'string' ? `regexp_replace(${value}, chr(1) || '.', '_', 'g')` : value
      const inline = type === 'string' || type === 'binary' ? [`octet_length(${bytes}) > ${LIMITS.keyValueBytes}`] : []
      return [`notes->${quoteLiteral(name)} ? 'largeBytes'`, ...inline]
    })
    .join(' or ')
  if ((await session.query(unhurried(`select from ${heads} where ${large} limit 1`))).length === 0) return
  fail(
    'LIMIT_EXCEEDED',
    `Index ${quote(index.name)} cannot be built: a row's value in it is over ${LIMITS.keyValueBytes} bytes.`,
    {
      index: index.name,
    },
  )
}
