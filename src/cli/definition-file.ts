import { stat } from 'node:fs/promises'
import { resolve } from 'node:path'
import { createJiti } from 'jiti'
import * as cellstore from '../index.js'
import { isRecord, quote } from '../model/arguments.js'
import { fail } from '../model/errors.js'
import type { TableSchema } from '../model/schema.js'
import { fileError } from '../transfer/files/lines.js'

/** Runs a TypeScript or JavaScript module, and gives the tables that it exports: alone, in an array or in an object. */
export async function loadDefinitions(path: string): Promise<TableSchema[]> {
  await stat(path).catch((error) => Promise.reject(fileError(error, 'read', path)))
  const file = resolve(path)
  // The file needs no cellstore installed beside it, and leaves no cache behind.
  const jiti = createJiti(file, {
    virtualModules: { cellstore },
    tsconfigPaths: true,
    fsCache: false,
    moduleCache: false,
    interopDefault: false,
  })
  const exported = await jiti
    .import<Record<string, unknown>>(file)
    .catch((error) =>
      fail('INVALID_FILE', `Cannot load ${quote(path)}: ${String(error?.message ?? error).trim()}`, { path }),
    )
  const schemas = new Set(schemasIn(Object.values(exported ?? {}), 2))
  if (schemas.size > 0) return [...schemas]
  return fail('INVALID_FILE', `${quote(path)} exports no table. Write: export const orders = defineTable(...)`, {
    path,
  })
}

/** By shape and not by class, since the file may have found another copy of cellstore. */
function schemasIn(value: unknown, depth: number): TableSchema[] {
  if (isRecord(value) && 'mapper' in value && isRecord(value.schema)) return [value.schema as unknown as TableSchema]
  const open = depth >= 0 && (Array.isArray(value) || isRecord(value))
  return open ? Object.values(value).flatMap((item) => schemasIn(item, depth - 1)) : []
}
