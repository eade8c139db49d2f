import { FOREVER } from '../../model/retention.js'
import { lockSchema } from '../catalog/migrate.js'
import { quoteIdentifier, type Session } from '../database.js'
import { SLOT_MS, SURPLUS_SLOT } from '../rows/format.js'
import { headVersion, SQL_TYPES, type StorageNames } from '../rows/names.js'
import { reportSchema } from './names.js'
import { plainJson } from './values.js'

/**
 * A view's functions run for its reader, who must not be able to slip in operators of their own. Everyone may execute
 * them, but only through a view: calling one by name takes USAGE on the store's schema.
 */
export const SEALED = 'set search_path = pg_catalog, pg_temp'

/** The due slot while nothing expires: below every head's. */
export const NO_SLOT: number = SURPLUS_SLOT - 1

/** Creates the report schema and the functions that all views share, unless they are there. */
export async function prepareReportSchema(session: Session, schemaName: string): Promise<void> {
  const { schema } = session
  const findMissing = async (): Promise<string[]> => {
    const [[hasSchema, hasFunctions] = []] = await session.query(
      `select exists(select from pg_namespace where nspname = $1),
         exists(select from pg_proc where proname = 'report_retention' and pronamespace = $2::regnamespace)`,
      [reportSchema(schemaName), schema],
    )
    return [
      ...(hasSchema === 't' ? [] : [`create schema ${quoteIdentifier(reportSchema(schemaName))}`]),
      ...(hasFunctions === 't' ? [] : [retentionFunctions(schema), jsonFunction(schema)]),
    ]
  }
  if ((await findMissing()).length === 0) return
  await lockSchema(session)
  for (const statement of await findMissing()) await session.query(statement)
}

/**
 * A table's options as they bear on this statement: the SQL side of `expiryCutoff`. A head in a slot above `due_slot`
 * holds nothing expired. That slot has a function of its own too, since the planner evaluates none that gives a record.
 */
function retentionFunctions(schema: string): string {
  const cutoff = `greatest(0, (floor(date_part('epoch', statement_timestamp()))::bigint - t.time_to_live) * 1000)`
  const expiring = (value: string, otherwise: number): string =>
    `case when t.time_to_live = ${FOREVER} or ${cutoff} = 0 then ${otherwise} else ${value} end`
  const dueSlot = expiring(`(${cutoff} - 1) / ${SLOT_MS}`, NO_SLOT)
  const entry = `from ${schema}.tables t where t.id = table_id`
  const traits = `language plpgsql stable parallel safe security definer cost 1000 ${SEALED}`
  return `
    create function ${schema}.report_retention(
      table_id integer, out cutoff bigint, out max_versions integer, out due_slot integer
    ) ${traits} as $$ begin
      select ${expiring(cutoff, 0)}, t.max_versions, ${dueSlot} into cutoff, max_versions, due_slot ${entry};
    end $$;
    create function ${schema}.report_due_slot(table_id integer, out due_slot integer) ${traits} as $$ begin
      select ${dueSlot} into due_slot ${entry};
    end $$;
    grant execute on function ${schema}.report_retention, ${schema}.report_due_slot to public`
}

/** JSON text as `jsonb`, or null if it is not JSON. `jsonb` refuses U+0000, so strings get the escape of `escapeText`. */
function jsonFunction(schema: string): string {
  const escaped = String.raw`replace(replace(replace(source, E'\\\\', E'\\u005c'),
    E'\\u0001', E'\\u0001\\u0002'), E'\\u0000', E'\\u0001\\u0001')`
  return `
    create function ${schema}.report_json(source text) returns jsonb language plpgsql immutable strict ${SEALED} as $$
    begin
      return ${escaped}::jsonb;
    exception when data_exception or program_limit_exceeded then
      return null;
    end $$;
    grant execute on function ${schema}.report_json to public`
}

/**
 * Fetches the large value that a head keeps beside it, as plain JSON, unless it has expired. As a subquery it would be planned for
 * every column of every report, and costed as if every row held one.
 */
export function largeValueFunction(names: StorageNames): string {
  const { schema, key, heads, cells, id } = names
  const name = `$${key.length + 1}`
  return `
    create function ${names.qualified('large')}(${key.map(({ type }) => SQL_TYPES[type]).join(', ')}, text)
    returns jsonb language plpgsql stable parallel safe security definer cost 1 ${SEALED} set enable_seqscan = off as $$
    begin
      return (
        select ${plainJson('c.value')} from ${heads} h join ${cells} c using (${names.keyColumns()})
        where (${names.keyColumns('h')}) = (${key.map((_, at) => `$${at + 1}`).join(', ')}) and c.name = ${name}
          and c.version = ${headVersion('h', name)}
          and c.version >= (select cutoff from ${schema}.report_retention(${id})));
    end $$;
    grant execute on function ${names.qualified('large')} to public`
}
