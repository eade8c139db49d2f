import { byKey, declareRoutes, forEachPartition, withLockTimeout } from '../citus/shares.js'
import { type StorageNames, toText } from './names.js'

/** How long a batch waits for a lock before it gives up, so that one held row cannot stall the rest. */
export const BATCH_LOCK_WAIT = "set lock_timeout = '100ms'"

/**
 * Locks rows in the order given, until the transaction ends. An absent row is locked too, by inserting it and
 * deleting it again: whoever inserts that key next must wait for this transaction.
 */
export function lockFunction(names: StorageNames): string {
  return lockingFunction(
    names,
    'lock',
    'void',
    `insert into ${names.heads} (${names.storedKey()}, stamp, revision, version, oldest, sweep_slot, depth, width, data)
    select ${names.storedKeyFrom('e')}, 0, 0, 0, 0, 0, 0, 0, '{}' from jsonb_array_elements(p_list) e
    on conflict (${names.storedKey()}) do update set stamp = 0 where false;
    if found then delete from ${names.heads} h using ${names.located('p_list', 'e')} and h.stamp = 0; end if;`,
  )
}

/**
 * Takes `[partition, count]` pairs in order, raises each partition's counter by that count, and gives the partitions
 * with their new last values. One whose values would pass the end of int64 is left out.
 */
export function allocateFunction(names: StorageNames): string {
  return lockingFunction(
    names,
    'allocate',
    'table (partition_text text, last_value bigint)',
    `return query
    insert into ${names.counters} as c (${names.storedKey(1)}, last)
    select ${names.storedKeyFrom('e', 1)}, (e->1)::bigint from jsonb_array_elements(p_list) e
    on conflict (${names.storedKey(1)}) do update set last = c.last + excluded.last
    where c.last <= 9223372036854775807 - excluded.last
    returning ${toText(names.partitionType, 'c.k0')}, c.last;`,
  )
}

/** Statements that keep each partition's counter above the values that callers chose, such as imported ones. */
export function raiseCounters(names: StorageNames, keys: string): string {
  const at = names.key.findIndex((column) => column.autoIncrement)
  if (at < 0) return ''
  return `
    insert into ${names.counters} as c (${names.storedKey(1)}, last)
    select ${names.storedKeyFrom('k', 1)}, greatest(max((k->>${at})::bigint), 0) from jsonb_array_elements(${keys}) k
    group by k->>0 order by (k->>0) collate "C"
    on conflict (${names.storedKey(1)}) do update set last = excluded.last where c.last < excluded.last;`
}

function lockingFunction(names: StorageNames, suffix: string, result: string, statements: string): string {
  return `
    create or replace function ${names.qualified(suffix)}(p_list jsonb, p_wait_ms integer)
    returns ${result} language plpgsql ${byKey(names)} ${BATCH_LOCK_WAIT} as $$
    declare ${declareRoutes(names)}
    begin
      perform set_config('lock_timeout', p_wait_ms::text, true);
      perform pg_advisory_xact_lock_shared(${names.fence});
      ${withLockTimeout(names, forEachPartition(names, 'p_list', statements))}
    end $$`
}
