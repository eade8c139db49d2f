import { mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { onTestFinished } from 'vitest'
import { col, defineTable } from '../../../src/index.js'
import { type ImportOptions, importFile } from '../../../src/transfer/index.js'
import { backends, collect, uniqueName, useStore } from '../../support/stores.js'

export async function scratchFolder() {
  const folder = await mkdtemp(join(tmpdir(), 'cellstore-files-'))
  onTestFinished(() => rm(folder, { recursive: true }))
  return folder
}

export const ORDERS = {
  key: { shop: col.string(), id: col.bigint() },
  columns: {
    qty: col.bigint(),
    total: col.double(),
    gift: col.boolean(),
    due: col.timestamp(),
    scan: col.binary(),
    note: col.string(),
  },
  maxVersions: 3,
  extraColumns: true,
}

/** A store in which each test makes tables, and imports text into them. */
export function useFiles() {
  const fixture = useStore(backends[0])
  const create = async (spec = {}) => {
    const name = uniqueName()
    const repo = await fixture.create(defineTable(name, { ...ORDERS, ...spec }))
    const folder = await scratchFolder()
    return {
      name,
      repo,
      folder,
      rows: () => collect(repo.getRange()),
      history: () => collect(fixture.store.table(name).getRange({ versions: {} })),
      async load(content: string | Uint8Array, options?: ImportOptions) {
        await writeFile(join(folder, 'in.txt'), content)
        return importFile(fixture.store, name, join(folder, 'in.txt'), options)
      },
    }
  }
  return { fixture, create }
}
