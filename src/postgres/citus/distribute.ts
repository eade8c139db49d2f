import { fail } from '../../model/errors.js'
import type { Table } from '../../model/table.js'
import { lockSchema } from '../catalog/migrate.js'
import { quoteLiteral, type Session, unhurried } from '../database.js'
import { hasCounters, prepareDistributedDdl, storageFunctions } from '../rows/layout.js'
import { routeOf, StorageNames, toText } from '../rows/names.js'

/** Whether the store's new tables are to be distributed. */
export async function isDistributed(session: Session): Promise<boolean> {
  const [[found] = []] = await session.query('select to_regclass($1)', [`${session.schema}.shard_changes`])
  return found !== null
}

/** Distributes the outbox, and adds the table in which a stream's changes wait beside their rows. */
export async function distributeCatalog(session: Session): Promise<void> {
  const { schema } = session
  await lockSchema(session)
  if (await isDistributed(session)) return
  if ((await session.query("select from pg_extension where extname = 'citus'")).length === 0) {
    fail(
      'INVALID_CONFIG',
      "'distribute' needs Citus, and this database does not have it. Connect to the coordinator, after CREATE EXTENSION citus.",
    )
  }
  await prepareDistributedDdl(session)
  await session.query(
    unhurried(`
      alter table ${schema}.outbox add route integer not null default 0;
      ${await withRouteInKey(session, `${schema}.outbox`)};
      ${spread(`${schema}.outbox`, 'none')};
      create table ${schema}.shard_changes (
        id bigint generated always as identity,
        written_at bigint not null,
        table_id integer not null,
        stream_id integer not null,
        count integer not null,
        route integer not null,
        records text not null,
        primary key (table_id, stream_id, id, route));
      ${spread(`${schema}.shard_changes`, `${schema}.outbox`)}`),
  )
}

/** Moves a table's rows to the workers, and gives it the functions that reach them there. Only behind its fence. */
export async function distributeStorage(session: Session, table: Table): Promise<void> {
  const names = new StorageNames(session.schema, table)
  for (const relation of [names.heads, names.cells, ...(hasCounters(table) ? [names.counters] : [])]) {
    // A generated column is filled in one pass, with no dead rows. Citus distributes only by an ordinary one.
    await session.query(
      unhurried(`
        alter table ${relation} add route integer not null
          generated always as (${routeOf(toText(names.partitionType, 'k0'))}) stored;
        alter table ${relation} alter route drop expression;
        ${await withRouteInKey(session, relation)};
        ${spread(relation, `${session.schema}.outbox`)}`),
    )
  }
  await session.query(storageFunctions(names))
}

/** Citus needs the route in the primary key. At its end, the index still serves ranges in key order. */
async function withRouteInKey(session: Session, relation: string): Promise<string> {
  const [[name, definition] = []] = await session.query(
    "select quote_ident(conname), pg_get_constraintdef(oid) from pg_constraint where conrelid = $1::regclass and contype = 'p'",
    [relation],
  )
  return `alter table ${relation} drop constraint ${name}, add constraint ${name} ${definition?.slice(0, -1)}, route)`
}

function spread(relation: string, beside: string): string {
  const name = quoteLiteral(relation)
  return `
    select create_distributed_table(${name}, 'route', colocate_with => ${quoteLiteral(beside)});
    select truncate_local_data_after_distributing_table(${name})`
}
