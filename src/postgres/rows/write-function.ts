import { byKey, declareRoutes, forEachShare, shareOf, withLockTimeout } from '../citus/shares.js'
import { NOW_MS, quoteLiteral } from '../database.js'
import { BATCH_LOCK_WAIT, raiseCounters } from './lock-functions.js'
import type { StorageNames } from './names.js'
import { SIDE_LISTS } from './write-batch.js'

/** How far the writer's idea of the time may be from Postgres's. */
const CLOCK_TOLERANCE_MS = 1000

/** The head's columns after its key, and how each is taken from an element `e` of `encodeHead`'s making. */
const HEAD_FIELDS: Record<string, string> = {
  stamp: 'new_stamp',
  revision: 'new_stamp',
  version: '(e->2)::bigint',
  oldest: '(e->3)::bigint',
  sweep_slot: '(e->4)::integer',
  depth: '(e->5)::integer',
  width: '(e->6)::integer',
  data: 'e->7',
  versions: "nullif(e->8, 'null')",
  notes: 'e->9',
}

const LISTS = ['p_puts', 'p_inserts', 'p_updates', 'p_deletes']
const ALL_KEYS = keysOf(...LISTS)

/**
 * Stores a batch of rows in one transaction and one round trip. It holds no rule: it writes what it is given, if
 * the table's entry and each row's stamp are as the writer saw them. Being a function, each of its statements sees
 * what was committed while the one before waited for a lock.
 *
 * - `p_puts` replace whatever is there; `p_inserts` need the row to be absent; `p_updates` and `p_deletes` need
 *   its stamp to be unchanged. Each is sorted, so that writers lock rows in one order.
 * - `p_more` holds what few batches need, as `encodeBatch` writes it.
 * - The result is `[status, time, lost]`, where `lost` lists the keys whose row was not as expected. Nothing at
 *   all is written for those.
 */
export function writeFunction(names: StorageNames): string {
  const { schema, id } = names
  const answer = (status: string): string => `return json_build_array('${status}', now_ms, lost);`
  const keyed = `array['lockOrder', '${SIDE_LISTS.join("', '")}']`
  const share = {
    ...Object.fromEntries(LISTS.map((list) => [list, shareOf(list)])),
    p_more: `(p_more - ${keyed}) || (
      select coalesce(jsonb_object_agg(list, part), '{}')
      from unnest(${keyed}) list, lateral ${shareOf('p_more->list')} s(part) where part is not null)`,
  }
  const store = `${storeHeads(names)} ${storeCells(names)} ${recordChanges(names)}`

  return `
    create or replace function ${names.qualified('write')}(
      p_revision integer, p_now bigint, p_puts jsonb, p_inserts jsonb, p_updates jsonb, p_deletes jsonb, p_more jsonb
    ) returns json language plpgsql ${byKey(names)} ${BATCH_LOCK_WAIT} as $$
    declare
      entry record;
      now_ms bigint;
      new_stamp bigint;
      written integer;
      lost jsonb[] := '{}';
      changed jsonb;
      ignored text;
      ${declareRoutes(names)}
    begin
      if p_more ? 'waitMs' then ignored := set_config('lock_timeout', p_more->>'waitMs', true); end if;
      ignored := pg_advisory_xact_lock_shared(${names.fence});
      -- An older snapshot would show an older entry; locking it fails instead if it has changed since.
      if current_setting('transaction_isolation') <> 'read committed' then
        perform from ${schema}.tables t where t.id = ${id} for share;
      end if;
      select t.revision, t.mirror_ids, t.locks_partitions into entry from ${schema}.tables t where t.id = ${id};
      now_ms := ${NOW_MS};
      if entry.revision is distinct from p_revision then ${answer('stale')} end if;
      if abs(now_ms - p_now) > ${CLOCK_TOLERANCE_MS} then ${answer('clock')} end if;
      if entry.locks_partitions and not coalesce(p_more ? 'sweep', false) then
        lost := array(
          select k from jsonb_array_elements(${ALL_KEYS}) k
          where (
            select l.expires_at > now_ms and l.token is distinct from p_more->>'lockToken'
            from ${schema}.partition_locks l where l.table_id = ${id} and l.partition = k->>0));
        if lost <> '{}' then ${answer('locked')} end if;
      end if;
      new_stamp := nextval(${quoteLiteral(`${schema}.stamps`)});
      ${withLockTimeout(names, forEachShare(names, ALL_KEYS, share, store))}
      ${answer('written')}
    end $$`
}

/** Writes the heads, and adds to `lost` the keys of those that were not as expected. */
function storeHeads(names: StorageNames): string {
  const { heads } = names
  const assign = (fields: [string, string][]): string =>
    fields.map(([column, value]) => `${column} = ${value}`).join(', ')
  const columns = Object.keys(HEAD_FIELDS)
  const updated = { ...HEAD_FIELDS, revision: "case when p_more ? 'sweep' then h.revision else new_stamp end" }
  const insert = (rows: string): string => `
    insert into ${heads} (${names.storedKey()}, ${columns.join(', ')})
    select ${names.storedKeyFrom('e->0')}, ${Object.values(HEAD_FIELDS).join(', ')} from jsonb_array_elements(${rows}) e
    on conflict (${names.storedKey()})`
  // Citus counts the rows offered to an insert, not those that it took.
  const noteLosers = (rows: string, counted: boolean): string => `
    get diagnostics written = row_count;
    if ${counted ? `written < jsonb_array_length(${rows})` : 'true'} then
      lost := lost || array(
        select e->0 from jsonb_array_elements(${rows}) e
        where (select h.stamp from ${heads} h where ${names.hasKey('h', 'e->0')}) is distinct from new_stamp);
    end if;`
  return `
    ${raiseCounters(names, keysOf('p_puts', 'p_inserts'))}
    if p_more ? 'lockOrder' then
      perform from jsonb_array_elements(p_more->'lockOrder') k,
        lateral (select from ${heads} h where ${names.hasKey('h', 'k')} for update) h;
    end if;
    if p_puts is not null then
      ${insert('p_puts')} do update set ${assign(columns.map((column) => [column, `excluded.${column}`]))};
    end if;
    if p_inserts is not null then
      ${insert('p_inserts')} do nothing;
      ${noteLosers('p_inserts', !names.distributed)}
    end if;
    if p_updates is not null then
      update ${heads} h set ${assign(Object.entries(updated))}
      from ${names.located('p_updates', 'e->0')} and h.stamp = (e->1)::bigint;
      ${noteLosers('p_updates', true)}
    end if;
    if p_deletes is not null then
      with deleted as (
        delete from ${heads} h using ${names.located('p_deletes', 'e->0')} and h.stamp = coalesce((e->>1)::bigint, h.stamp)
        returning e->0 as id)
      select lost || array(select e->0 from jsonb_array_elements(p_deletes) e except select id from deleted) into lost;
    end if;`
}

/** Deletes and writes what lies beside the heads that were written. */
function storeCells(names: StorageNames): string {
  const { cells } = names
  const deleteCells = (rows: string, key: string, more: string): string => `
    delete from ${cells} d where ctid = any(array(
      select c.ctid from jsonb_array_elements(${rows}) e,
        lateral (select ctid from ${cells} c where ${names.hasKey('c', key)} ${more} offset 0) c
      where ${key} <> all(lost))) ${names.andInShare('d')};`
  // Most tables never store anything beside their heads, and the size says so without a statement.
  const mayHoldCells = names.distributed ? 'true' : `pg_relation_size(${quoteLiteral(cells)}) > 0`
  return `
    if coalesce(p_puts, p_deletes) is not null and ${mayHoldCells} then
      ${deleteCells(keysOf('p_puts', 'p_deletes'), 'e', '')}
    end if;
    if p_more ? 'cellDeletes' then
      ${deleteCells("p_more->'cellDeletes'", 'e->0', 'and c.name = e->>1 and c.version between (e->2)::bigint and (e->3)::bigint')}
    end if;
    if p_more ? 'cellWrites' then
      insert into ${cells} (${names.storedKey()}, name, version, value)
      select ${names.storedKeyFrom('e->0')}, e->>1, (e->2)::bigint, e->3 from jsonb_array_elements(p_more->'cellWrites') e
      where e->0 <> all(lost)
      on conflict (${names.storedKey()}, name, version) do update set value = excluded.value;
    end if;`
}

/** Tells the stream and the mirrors of the rows that were written. On Citus the entries go into those rows' shard. */
function recordChanges({ schema, id, distributed }: StorageNames): string {
  const [changes, column, route] = distributed ? ['shard_changes', ', route', ', routes[1]'] : ['changes', '', '']
  return `
    if p_more ? 'changes' then
      insert into ${schema}.${changes} (table_id, stream_id, written_at, count, records ${column})
      select ${id}, (p_more->'streamId')::integer, (p_more->'at')::bigint, count(*),
        '[' || string_agg(e->>1, ',' order by place) || ']' ${route}
      from jsonb_array_elements(p_more->'changes') with ordinality c(e, place)
      where e->0 <> all(lost) having count(*) > 0;
    end if;
    if entry.mirror_ids <> '{}' and not coalesce(p_more ? 'historyOnly', false) then
      changed := ${ALL_KEYS};
      if lost <> '{}' then
        changed := (select jsonb_agg(k) from jsonb_array_elements(changed) k where k <> all(lost));
      end if;
      insert into ${schema}.outbox (mirror_id, queued_at, count, keys ${column})
      select unnest(entry.mirror_ids), now_ms, jsonb_array_length(changed), changed ${route} where changed is not null;
    end if;`
}

/** The key ids of the rows in some of the lists. */
function keysOf(...lists: string[]): string {
  return lists.map((rows) => `coalesce(jsonb_path_query_array(${rows}, 'strict $[*][0]'), '[]')`).join(' || ')
}
