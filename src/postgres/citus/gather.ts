import { SEALED } from '../reporting/functions.js'
import { headVersion, SQL_TYPES, type StorageNames } from '../rows/names.js'

/** The cells of a gathered head `h`, as `c`. */
export const GATHERED_CELLS = 'jsonb_to_recordset(h.cells) c(name text, version bigint, value jsonb)'

/** The heads as `h`, or a sample of `percent` of them, brought to the coordinator; with `history`, their cells too. */
export function gatheredHeads(names: StorageNames, percent: number, history: boolean): string {
  // A function's result has no collation of its own.
  const key = names.key.map(({ type }, at) => (type === 'string' ? `k${at} collate "C" as k${at}` : `k${at}`))
  return `(
    select ${key.join(', ')}, version, width, data, versions, notes, large, cells
    from ${names.qualified('gather')}(${percent}, ${history})) h`
}

/**
 * Citus reads shards with the reader's own rights and forgets a view's security barrier there. So that a role can
 * have the views and nothing beneath them, they read through this function, and filter on the coordinator.
 */
export function gatherFunction(names: StorageNames): string {
  const { heads, cells } = names
  const key = names.key.map(({ type }, at) => `k${at} ${SQL_TYPES[type]}`)
  const ofHead = `c.route = h.route and (${names.keyColumns('c')}) = (${names.keyColumns('h')}) and h.notes is not null`
  // In the heads' own statement, since a later one would see a later state of the shard.
  const large = `(
    select jsonb_object_agg(c.name, c.value) from ${cells} c
    where ${ofHead} and h.notes->c.name ? 'largeBytes' and c.version = ${headVersion('h', 'c.name')})`
  const select = (beside: string): string => `
    select ${names.keyColumns('h')}, h.version, h.width, h.data, h.versions, h.notes, ${large}, ${beside}
    from ${heads} h tablesample system (p_percent)`
  const older = `(
    select jsonb_agg(jsonb_build_object('name', c.name, 'version', c.version, 'value', c.value)) from ${cells} c
    where ${ofHead})`
  return `
    create or replace function ${names.qualified('gather')}(p_percent real, p_history boolean)
    returns table (${key.join(', ')}, version bigint, width integer, data jsonb, versions jsonb, notes jsonb, large jsonb, cells jsonb)
    language plpgsql stable security definer ${SEALED} set plan_cache_mode = force_custom_plan set jit = off as $$
    begin
      if p_history then return query ${select(older)}; else return query ${select('null::jsonb')}; end if;
    end $$;
    grant execute on function ${names.qualified('gather')} to public`
}
