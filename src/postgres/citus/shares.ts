import { quoteLiteral } from '../database.js'
import { routeOf, type StorageNames } from '../rows/names.js'

// Citus runs any SQL as written, so long as every table in it is narrowed to one shard. The storage functions of a
// distributed table therefore keep their statements, and run them once for each share of a batch: the rows that lie
// in one shard, whose routes are in the variable `routes`. On a plain table all of this is left out.

/**
 * The settings of a function that reaches rows by key. Its plans are made once, perhaps while the table is still tiny,
 * and must not scan the table after it has grown. Citus instead has to see each call's values to find their shard.
 */
export function byKey({ distributed }: StorageNames): string {
  return distributed
    ? "set plan_cache_mode = force_custom_plan set jit = off set citus.propagate_set_commands = 'local'"
    : 'set plan_cache_mode = force_generic_plan set jit = off set enable_seqscan = off'
}

/** The declaration of the variable that the loops below fill. */
export function declareRoutes({ distributed }: StorageNames): string {
  return distributed ? 'routes integer[];' : ''
}

/** SQL for the shard of the table that holds a route. */
export function shardOf({ heads }: StorageNames, route: string): string {
  return `get_shard_id_for_distribution_column(${quoteLiteral(heads)}, ${route})`
}

/**
 * Runs `statements` for each shard that holds one of the key ids in the `jsonb` array `keys`, in shard order.
 * @param narrowed Variables to set for each share, with the SQL for their values.
 */
export function forEachShare(
  names: StorageNames,
  keys: string,
  narrowed: Record<string, string>,
  statements: string,
): string {
  if (!names.distributed) return statements
  return `
    for ${['routes', ...Object.keys(narrowed)].join(', ')} in
      select ${['share.routes_', ...Object.values(narrowed)].join(', ')} from (
        select ${shardOf(names, 'route')} as shard, array_agg(distinct route) as routes_
        from jsonb_array_elements(${keys}) k, ${routeOf('k->>0')} route group by 1
      ) share order by shard
    loop ${statements} end loop;`
}

/** For `narrowed`: the elements of a list that are in the share, or null. Each is a key id, or starts with one. */
export function shareOf(list: string): string {
  return `(
    select jsonb_agg(e order by place) from jsonb_array_elements(${list}) with ordinality l(e, place)
    where ${routeOf('e->0->>0')} = any(share.routes_))`
}

/**
 * Runs `statements` for each partition in turn, with the `jsonb` variable `list` narrowed to its elements. Unlike
 * shard order, this keeps the order of the list, in which its locks must be taken.
 */
export function forEachPartition({ distributed }: StorageNames, list: string, statements: string): string {
  if (!distributed) return statements
  return `
    for routes, ${list} in
      select array[${routeOf('e->>0')}], jsonb_agg(e order by place)
      from jsonb_array_elements(${list}) with ordinality l(e, place) group by e->>0 order by min(place)
    loop ${statements} end loop;`
}

/**
 * Makes the workers keep the function's lock timeout during `statements`. Only a SET statement reaches them, and only
 * from inside a transaction block or a DO.
 */
export function withLockTimeout({ distributed }: StorageNames, statements: string): string {
  if (!distributed) return statements
  const set = (value: string): string =>
    `execute 'do $set$ begin set local lock_timeout to ' || ${value} || '; end $set$';`
  return `${set("quote_literal(current_setting('lock_timeout'))")} ${statements} ${set("'default'")}`
}
