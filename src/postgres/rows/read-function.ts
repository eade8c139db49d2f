import { NOW_MS } from '../database.js'
import { rowText } from './format.js'
import { headVersion, type StorageNames } from './names.js'

/**
 * Every statement in the storage functions reaches rows by key. Their plans are made once, perhaps while the table
 * is still tiny, and these settings keep such a plan from scanning the table after it has grown.
 */
export const BY_KEY = 'set enable_seqscan = off set plan_cache_mode = force_generic_plan set jit = off'

/** SQL for the one result of a read that is no row: the table's revision and the time, as a JSON object. */
export function headerText({ schema, id }: StorageNames): string {
  return `select concat('{"revision":', t.revision, ',"serverMs":', ${NOW_MS}, '}') from ${schema}.tables t where t.id = ${id}`
}

/**
 * Reads rows by their key ids: heads alone, or with `p_load` (a `Load`) what is beside them too, in the same
 * statement so that a row is never torn. Gives the header, then each row found with its key's place.
 */
export function readFunction(names: StorageNames): string {
  const ofColumn = `(${names.keyColumns('c')}, c.name) = (${names.keyColumns('h')}, n.key)`
  const newest = headVersion('h', 'n.key')
  const large = `
    select json_object_agg(n.key, (select c.value from ${names.cells} c where ${ofColumn} and c.version = ${newest}))
    from jsonb_each(h.notes) n
    where n.value ? 'largeBytes' and coalesce(p_load->'large' ? n.key, true)`
  // Counting down to the oldest retained version is needed only while a column holds more than that.
  const oldestRetained = `
    case when (n.value->'older')::bigint >= retained then (
      select c.version from ${names.cells} c where ${ofColumn} and c.version < ${newest}
      order by c.version desc offset retained - 2 limit 1
    ) end`
  const history = `
    select json_object_agg(n.key, (
      select coalesce(json_agg(json_build_array(o.version, o.value) order by o.version desc), '[]') from (
        select c.version, case when (wanted->'values')::boolean then c.value end as value
        from ${names.cells} c
        where ${ofColumn} and c.version < least(${newest}, (wanted->'to')::bigint)
          and c.version >= greatest((wanted->'from')::bigint, ${oldestRetained})
        order by c.version desc limit (wanted->'limit')::bigint
      ) o
    ))
    from jsonb_each(h.notes) n
    where wanted is not null and n.value ? 'older' and coalesce(wanted->'columns' ? n.key, true)`
  const select = (...beside: string[]): string => `
    select ${rowText(...beside)}, e.place
    from jsonb_array_elements(p_keys) with ordinality e(id, place),
      lateral (select * from ${names.heads} h where ${names.hasKey('h', 'e.id')} offset 0) h`

  return `
    create function ${names.qualified('read')}(p_keys jsonb, p_load jsonb)
    returns table (result text, key_place bigint) language plpgsql stable ${BY_KEY} as $$
    declare
      wanted jsonb := p_load->'history';
      retained bigint := wanted->'retained';
    begin
      result := (${headerText(names)});
      return next;
      if p_load is null then
        return query ${select()};
      else
        return query ${select(large, history)};
      end if;
    end $$`
}
