import type { Table } from '../../model/table.js'
import { quoteLiteral, type Session } from '../database.js'
import { allocateFunction, lockFunction } from './lock-functions.js'
import { SQL_TYPES, StorageNames } from './names.js'
import { readFunction } from './read-function.js'
import { writeFunction } from './write-function.js'

/** The version of everything made here. A table's entry records it, so that a later release knows what to upgrade. */
export const LAYOUT = 1

export async function createStorage(session: Session, table: Table): Promise<void> {
  const names = new StorageNames(session.schema, table)
  const key = table.key.map(({ type }, at) => `k${at} ${SQL_TYPES[type]}${type === 'string' ? ' collate "C"' : ''}`)
  // Fixed-width columns come first, which saves padding.
  await session.query(`
    create table ${names.heads} (
      stamp bigint not null,
      revision bigint not null,
      version bigint not null,
      oldest bigint not null,
      sweep_slot integer not null,
      depth integer not null,
      width integer not null,
      ${key.join(', ')},
      data jsonb not null,
      versions jsonb,
      notes jsonb,
      primary key (${names.keyColumns()})
    );
    create index ${names.local('sweep')} on ${names.heads} (sweep_slot);
    create table ${names.cells} (
      version bigint,
      ${key.join(', ')},
      name text collate "C",
      value jsonb not null,
      primary key (${names.keyColumns()}, name, version)
    );
    comment on table ${names.heads} is ${quoteLiteral(`cellstore table ${table.name}: newest cells`)};
    comment on table ${names.cells} is ${quoteLiteral(`cellstore table ${table.name}: older versions and large values`)};
    ${hasCounters(table) ? `create table ${names.counters} (last bigint not null, ${key[0]} primary key);` : ''}
    ${storageFunctions(names)}`)
}

export function hasCounters({ key }: Pick<Table, 'key'>): boolean {
  return key.some((column) => column.autoIncrement)
}

/** Statements that create the table's functions, or replace them. */
export function storageFunctions(names: StorageNames): string {
  const functions = [readFunction, writeFunction, lockFunction, ...(hasCounters(names) ? [allocateFunction] : [])]
  return functions.map((define) => define(names)).join(';')
}

/** Lets a transaction on Citus mix changes to tables, functions and views, and keep its lock timeout on the workers. */
export async function prepareDistributedDdl(session: Session): Promise<void> {
  await session.query(
    "set local citus.multi_shard_modify_mode = 'sequential'; set local citus.propagate_set_commands = 'local'",
  )
}

export async function dropStorage(session: Session, table: Table): Promise<void> {
  const names = new StorageNames(session.schema, table)
  await session.query(`
    drop function if exists ${['read', 'write', 'lock', 'allocate'].map((suffix) => names.qualified(suffix)).join(', ')};
    drop table if exists ${names.heads}, ${names.cells}, ${names.counters}`)
}

/**
 * Waits until no write to the table is in flight, and holds new ones back until the transaction ends.
 * Fails with a lock timeout after `waitMs`, so that the writers queued behind it are not kept waiting long.
 */
export async function raiseFence(session: Session, table: Table, waitMs: number): Promise<void> {
  const { fence, distributed } = new StorageNames(session.schema, table)
  if (distributed) await prepareDistributedDdl(session)
  await session.query(`set local lock_timeout = ${waitMs}; select pg_advisory_xact_lock(${fence})`)
}
