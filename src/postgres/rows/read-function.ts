import { byKey, declareRoutes, forEachShare } from '../citus/shares.js'
import { NOW_MS } from '../database.js'
import { rowText } from './format.js'
import { headVersion, routeOf, type StorageNames } from './names.js'

/** SQL for the one result of a read that is no row: the table's revision and the time, as a JSON object. */
export function headerText({ schema, id }: StorageNames): string {
  return `select concat('{"revision":', t.revision, ',"serverMs":', ${NOW_MS}, '}') from ${schema}.tables t where t.id = ${id}`
}

/**
 * Reads rows by their key ids: heads alone, or with `p_load` (a `Load`) what is beside them too, in the same
 * statement so that a row is never torn. Gives the header, then each row found with its key's place.
 */
export function readFunction(names: StorageNames): string {
  const ofColumn = `(${names.keyColumns('c')}, c.name) = (${names.keyColumns('h')}, n.key) ${names.andInShare('c')}`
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
      lateral (select * from ${names.heads} h where ${names.hasKey('h', 'e.id')} offset 0) h
    ${names.distributed ? `where ${routeOf('e.id->>0')} = any(routes)` : ''}`
  const read = `
      if p_load is null then
        return query ${select()};
      else
        return query ${select(large, history)};
      end if;`

  return `
    create or replace function ${names.qualified('read')}(p_keys jsonb, p_load jsonb)
    returns table (result text, key_place bigint) language plpgsql stable ${byKey(names)} as $$
    declare
      wanted jsonb := p_load->'history';
      retained bigint := wanted->'retained';
      ${declareRoutes(names)}
    begin
      result := (${headerText(names)});
      return next;
      ${forEachShare(names, 'p_keys', {}, read)}
    end $$`
}
