import type { RowAccess } from '../engine/rows/access.js'
import { type TableChange, writeAll, writeEach } from '../engine/rows/bulk.js'
import { checkArray, checkBoolean, checkRecord } from '../model/arguments.js'
import type { CallOptions } from '../model/call.js'
import { type Change, checkChange, type WriteResult } from '../model/change.js'
import { CellstoreError, type RowResult } from '../model/errors.js'
import type { Fields, RowMapper } from './mapper.js'
import { fromWrite, toDelete, toPut, toPutOfVersions, toUpdate } from './to-change.js'

export async function putRow(
  mapper: RowMapper,
  access: RowAccess,
  row: unknown,
  options?: CallOptions,
): Promise<Fields> {
  return mapper.fromKey((await access.write(mapper.ref, toPut(mapper, row, options), options)).key)
}

export async function putVersions(
  mapper: RowMapper,
  access: RowAccess,
  key: unknown,
  versions: unknown,
  options?: CallOptions,
): Promise<void> {
  await access.write(mapper.ref, toPutOfVersions(mapper, key, versions, options), options)
}

export async function updateRow(
  mapper: RowMapper,
  access: RowAccess,
  key: unknown,
  update: unknown,
  options?: CallOptions,
): Promise<Fields | undefined> {
  const change = toUpdate(mapper, key, update, options)
  return fromWrite(mapper, change, await access.write(mapper.ref, change, options))
}

export async function deleteRow(
  mapper: RowMapper,
  access: RowAccess,
  key: unknown,
  options?: CallOptions,
): Promise<void> {
  await access.write(mapper.ref, toDelete(mapper, key, options), options)
}

export async function putRows(
  mapper: RowMapper,
  access: RowAccess,
  rows: unknown,
  options?: CallOptions & { atomic?: boolean | undefined },
): Promise<Fields[]> {
  const { atomic = false, ...each } = checkRecord(options ?? {}, "The write's options")
  const settings = Object.keys(each).length > 0 ? each : undefined
  const writes = Array.from(checkArray(rows, 'The rows'), (row, at): TableChange => {
    try {
      const change: Change = toPut(mapper, row, settings)
      checkChange(change)
      return { ref: mapper.ref, change }
    } catch (error) {
      if (!(error instanceof CellstoreError)) throw error
      throw new CellstoreError(error.code, `Row ${at} is invalid, so no row was written. ${error.message}`, {
        details: { ...error.details, row: at },
      })
    }
  })
  const written = await (checkBoolean(atomic, 'atomic') ? writeAll : writeEach)(access, writes, settings)
  const results = written.map((result) => mapResult(result, ({ key }: WriteResult) => mapper.fromKey(key)))
  const [first] = results
  // One cause for all, such as a missing table, is clearer as itself.
  if (first && !first.ok && results.every((result) => !result.ok && result.error.code === first.error.code))
    throw first.error
  return valuesOf(results)
}

export function mapResult<From, To>(result: RowResult<From>, map: (value: From) => To): RowResult<To> {
  return result.ok ? { ok: true, value: map(result.value) } : result
}

/** The rows' values, or a `BATCH_FAILED` that carries every row's outcome. */
export function valuesOf<T>(results: readonly RowResult<T>[]): T[] {
  const failures = results.flatMap((result, row) => (result.ok ? [] : [{ row, error: result.error }]))
  const cause = failures.find(({ error }) => error.code !== 'BATCH_FAILED') ?? failures[0]
  if (!cause) return results.map((result) => (result as { value: T }).value)
  throw new CellstoreError(
    'BATCH_FAILED',
    `${failures.length} of ${results.length} rows failed; the error's results tell which. Row ${cause.row}: ${cause.error.message}`,
    { details: { failed: failures.length, row: cause.row }, results, cause: cause.error },
  )
}
