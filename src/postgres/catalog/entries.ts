import { eq, sql } from 'drizzle-orm'
import { quote } from '../../model/arguments.js'
import { fail } from '../../model/errors.js'
import type { Table } from '../../model/table.js'
import { NOW_MS, type Session, statementName } from '../database.js'
import { LAYOUT } from '../rows/layout.js'
import { withCatalog } from './orm.js'
import { rowCatalog } from './tables.js'

const query = withCatalog(rowCatalog)

type Entry = ReturnType<typeof rowCatalog>['tables']['$inferSelect']

export async function readTable(session: Session, name: string): Promise<Table | undefined> {
  const [entry] = await query(session, (orm, { tables }) => orm.select().from(tables).where(eq(tables.name, name)))
  return entry && toTable(entry)
}

/** Every table, in byte order of their names. */
export async function readTables(session: Session): Promise<Table[]> {
  const entries = await query(session, (orm, { tables }) =>
    orm.select().from(tables).orderBy(sql`${tables.name} collate "C"`),
  )
  return entries.map(toTable)
}

/** Adds a table's entry and gives it its id; `undefined` if the name is taken. */
export async function insertTable(session: Session, table: Omit<Table, 'id'>): Promise<Table | undefined> {
  const [entry] = await query(session, (orm, { tables }) =>
    orm.insert(tables).values(toEntry(table)).onConflictDoNothing().returning(),
  )
  return entry && toTable(entry)
}

export async function updateTable(session: Session, table: Table): Promise<void> {
  await query(session, (orm, { tables }) => orm.update(tables).set(toEntry(table)).where(eq(tables.id, table.id)))
}

export async function deleteTable(session: Session, { id }: Table): Promise<void> {
  await query(session, async (orm, { tables, changes, partitionLocks }) => {
    await orm.delete(changes).where(eq(changes.tableId, id))
    await orm.delete(partitionLocks).where(eq(partitionLocks.tableId, id))
    await orm.delete(tables).where(eq(tables.id, id))
  })
}

/** The table's current revision (`undefined` once it is deleted) and Postgres's time, in one cheap statement. */
export async function readRevision(
  session: Session,
  tableId: number,
): Promise<{ revision: number | undefined; serverMs: number }> {
  const text = `select (select revision from ${session.schema}.tables where id = $1), ${NOW_MS}`
  const [[revision, serverMs] = []] = await session.query({ text, name: statementName(text) }, [tableId])
  return { revision: revision ? Number(revision) : undefined, serverMs: Number(serverMs) }
}

function toTable(entry: Entry): Table {
  const {
    id,
    name,
    revision,
    createdAt,
    structure,
    timeToLive,
    maxVersions,
    maxVersionOffset,
    allowUpdate,
    updateFullRow,
  } = entry
  if (entry.layout > LAYOUT) {
    fail('STORAGE_TOO_NEW', `Table ${quote(name)} is stored in a layout of a newer cellstore. Upgrade this one too.`, {
      table: name,
    })
  }
  const options = { timeToLive, maxVersions, maxVersionOffset, allowUpdate, updateFullRow }
  return { ...structure, id, name, revision, createdAt, options }
}

function toEntry(table: Omit<Table, 'id'> & { id?: number }): Omit<Entry, 'id' | 'locksPartitions' | 'mirrorIds'> {
  const { id: _id, name, revision, createdAt, options, ...structure } = table
  return { ...options, name, revision, createdAt, structure, layout: LAYOUT }
}
