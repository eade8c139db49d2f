import { NOW_MS } from '../database.js'
import { headVersion, type StorageNames } from './names.js'

/**
 * Every statement in the storage functions reaches rows by key. Their plans are made once, perhaps while the table
 * is still tiny, and these settings keep such a plan from scanning the table after it has grown.
 */
export const BY_KEY = 'set enable_seqscan = off set plan_cache_mode = force_generic_plan set jit = off'

/** A head's columns, in the order in which `decodeRow` takes them. */
export const HEAD_COLUMNS = 'h.stamp, h.revision, h.version, h.data, h.versions, h.notes'

/**
 * Reads rows by their key ids: heads alone, or with `p_load` (a `Load`) what is beside them too, in the same
 * statement so that a row is never torn. Each result starts with the table's revision and the time. If no key
 * is found, one result holds only those.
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
  const select = (beside: string): string => `
    select table_revision, now_ms, e.place, ${HEAD_COLUMNS}, ${beside}
    from jsonb_array_elements(p_keys) with ordinality e(id, place),
      lateral (select * from ${names.heads} h where ${names.hasKey('h', 'e.id')} offset 0) h`

  return `
    create function ${names.qualified('read')}(p_keys jsonb, p_load jsonb)
    returns table (
      table_revision integer, now_ms bigint, key_place bigint, row_stamp bigint, row_revision bigint, row_version bigint,
      row_data jsonb, row_versions jsonb, row_notes jsonb, row_large json, row_history json
    ) language plpgsql stable ${BY_KEY} as $$
    declare
      wanted jsonb := p_load->'history';
      retained bigint := wanted->'retained';
    begin
      select t.revision, ${NOW_MS} into table_revision, now_ms from ${names.schema}.tables t where t.id = ${names.id};
      if p_load is null then
        return query ${select('null::json, null::json')};
      else
        return query ${select(`(${large}), (${history})`)};
      end if;
      if not found then return next; end if;
    end $$`
}
