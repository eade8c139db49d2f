import { NOW_MS, quoteLiteral } from '../database.js'
import { fromText, type StorageNames } from './names.js'
import { BY_KEY } from './read-function.js'

/** How long a batch waits for a lock before it gives up, so that one held row cannot stall the rest. */
const BATCH_LOCK_WAIT = "set lock_timeout = '100ms'"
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
  const { schema, heads, cells, id } = names
  const columns = Object.keys(HEAD_FIELDS)
  const insert = (rows: string): string => `
    insert into ${heads} (${names.keyColumns()}, ${columns.join(', ')})
    select ${names.keyFrom('e->0')}, ${Object.values(HEAD_FIELDS).join(', ')} from jsonb_array_elements(${rows}) e
    on conflict (${names.keyColumns()})`
  const located = (rows: string): string => `
    jsonb_array_elements(${rows}) e, lateral (select ctid from ${heads} f where ${names.hasKey('f', 'e->0')} offset 0) f
    where h.ctid = f.ctid`
  const updated = { ...HEAD_FIELDS, revision: "case when p_more ? 'sweep' then h.revision else new_stamp end" }
  const keysOf = (...lists: string[]): string =>
    lists.map((rows) => `coalesce(jsonb_path_query_array(${rows}, 'strict $[*][0]'), '[]')`).join(' || ')
  const allKeys = keysOf('p_puts', 'p_inserts', 'p_updates', 'p_deletes')
  const noteLosers = (rows: string): string => `
    get diagnostics written = row_count;
    if written < jsonb_array_length(${rows}) then
      lost := lost || array(
        select e->0 from jsonb_array_elements(${rows}) e
        where (select h.stamp from ${heads} h where ${names.hasKey('h', 'e->0')}) is distinct from new_stamp);
    end if;`
  const deleteCells = (rows: string, key: string, more: string): string => `
    delete from ${cells} where ctid = any(array(
      select c.ctid from jsonb_array_elements(${rows}) e,
        lateral (select ctid from ${cells} c where ${names.hasKey('c', key)} ${more} offset 0) c
      where ${key} <> all(lost)));`
  const answer = (status: string): string => `return json_build_array('${status}', now_ms, lost);`

  return `
    create function ${names.qualified('write')}(
      p_revision integer, p_now bigint, p_puts jsonb, p_inserts jsonb, p_updates jsonb, p_deletes jsonb, p_more jsonb
    ) returns json language plpgsql ${BY_KEY} ${BATCH_LOCK_WAIT} as $$
    declare
      entry record;
      now_ms bigint;
      new_stamp bigint;
      written integer;
      lost jsonb[] := '{}';
      changed jsonb;
      ignored text;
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
          select k from jsonb_array_elements(${allKeys}) k
          where (
            select l.expires_at > now_ms and l.token is distinct from p_more->>'lockToken'
            from ${schema}.partition_locks l where l.table_id = ${id} and l.partition = k->>0));
        if lost <> '{}' then ${answer('locked')} end if;
      end if;
      new_stamp := nextval(${quoteLiteral(`${schema}.stamps`)});
      ${raiseCounters(names, keysOf('p_puts', 'p_inserts'))}
      if p_more ? 'lockOrder' then
        perform from jsonb_array_elements(p_more->'lockOrder') k,
          lateral (select from ${heads} h where ${names.hasKey('h', 'k')} for update) h;
      end if;

      if p_puts is not null then
        ${insert('p_puts')} do update set ${columns.map((column) => `${column} = excluded.${column}`).join(', ')};
      end if;
      if p_inserts is not null then
        ${insert('p_inserts')} do nothing;
        ${noteLosers('p_inserts')}
      end if;
      if p_updates is not null then
        update ${heads} h set ${Object.entries(updated)
          .map(([column, value]) => `${column} = ${value}`)
          .join(', ')}
        from ${located('p_updates')} and h.stamp = (e->1)::bigint;
        ${noteLosers('p_updates')}
      end if;
      if p_deletes is not null then
        with deleted as (
          delete from ${heads} h using ${located('p_deletes')} and h.stamp = coalesce((e->>1)::bigint, h.stamp)
          returning e->0 as id)
        select lost || array(select e->0 from jsonb_array_elements(p_deletes) e except select id from deleted) into lost;
      end if;

      -- Most tables never store anything beside their heads, and the size says so without a statement.
      if coalesce(p_puts, p_deletes) is not null and pg_relation_size(${quoteLiteral(cells)}) > 0 then
        ${deleteCells(keysOf('p_puts', 'p_deletes'), 'e', '')}
      end if;
      if p_more ? 'cellDeletes' then
        ${deleteCells("p_more->'cellDeletes'", 'e->0', 'and c.name = e->>1 and c.version between (e->2)::bigint and (e->3)::bigint')}
      end if;
      if p_more ? 'cellWrites' then
        insert into ${cells} (${names.keyColumns()}, name, version, value)
        select ${names.keyFrom('e->0')}, e->>1, (e->2)::bigint, e->3 from jsonb_array_elements(p_more->'cellWrites') e
        where e->0 <> all(lost)
        on conflict (${names.keyColumns()}, name, version) do update set value = excluded.value;
      end if;
      if p_more ? 'changes' then
        insert into ${schema}.changes (table_id, stream_id, written_at, count, records)
        select ${id}, (p_more->'streamId')::integer, (p_more->'at')::bigint, count(*), '[' || string_agg(e->>1, ',' order by place) || ']'
        from jsonb_array_elements(p_more->'changes') with ordinality c(e, place)
        where e->0 <> all(lost) having count(*) > 0;
      end if;
      if entry.mirror_ids <> '{}' and not coalesce(p_more ? 'historyOnly', false) then
        changed := ${allKeys};
        if lost <> '{}' then
          changed := (select jsonb_agg(k) from jsonb_array_elements(changed) k where k <> all(lost));
        end if;
        insert into ${schema}.outbox (mirror_id, queued_at, count, keys)
        select unnest(entry.mirror_ids), now_ms, jsonb_array_length(changed), changed where changed is not null;
      end if;
      ${answer('written')}
    end $$`
}

/** Keeps each partition's counter above the values that callers chose, such as imported ones. */
function raiseCounters(names: StorageNames, keys: string): string {
  const at = names.key.findIndex((column) => column.autoIncrement)
  const [partition] = names.key
  if (at < 0 || !partition) return ''
  return `
    insert into ${names.counters} as c (k0, last)
    select ${fromText(partition.type, 'k->>0')}, greatest(max((k->>${at})::bigint), 0) from jsonb_array_elements(${keys}) k
    group by k->>0 order by (k->>0) collate "C"
    on conflict (k0) do update set last = excluded.last where c.last < excluded.last;`
}

/**
 * Locks rows in the order given, until the transaction ends. An absent row is locked too, by inserting it and
 * deleting it again: whoever inserts that key next must wait for this transaction.
 */
export function lockFunction(names: StorageNames): string {
  return `
    create function ${names.qualified('lock')}(p_keys jsonb, p_wait_ms integer)
    returns void language plpgsql ${BY_KEY} ${BATCH_LOCK_WAIT} as $$
    declare
      placeholders tid[];
    begin
      perform set_config('lock_timeout', p_wait_ms::text, true);
      perform pg_advisory_xact_lock_shared(${names.fence});
      with inserted as (
        insert into ${names.heads} (${names.keyColumns()}, stamp, revision, version, oldest, sweep_slot, depth, width, data)
        select ${names.keyFrom('k')}, 0, 0, 0, 0, 0, 0, 0, '{}' from jsonb_array_elements(p_keys) k
        on conflict (${names.keyColumns()}) do update set stamp = 0 where false
        returning ctid)
      select array_agg(ctid) into placeholders from inserted;
      if placeholders is not null then delete from ${names.heads} where ctid = any(placeholders); end if;
    end $$`
}
