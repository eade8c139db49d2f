import { randomBytes } from 'node:crypto'
import { type FileHandle, open, realpath, rename, rm, stat } from 'node:fs/promises'
import { quote } from '../../model/arguments.js'
import { fail } from '../../model/errors.js'

/** Writes beside `path`, and takes its place only when `write` is done and the data is on disk. */
export async function replaceFile<T>(path: string, write: (file: FileHandle) => Promise<T>): Promise<T> {
  const existing = await stat(path).catch(() => undefined)
  if (existing && !existing.isFile()) {
    fail('INVALID_FILE', `${quote(path)} is a folder, a pipe or a device. Name a file.`, { path })
  }
  const final = existing ? await realpath(path) : path
  const partial = `${final}.${randomBytes(4).toString('hex')}.partial`
  const file = await open(partial, 'ax', existing?.mode)
  try {
    const result = await write(file)
    await file.sync()
    await file.close()
    await rename(partial, final)
    return result
  } catch (error) {
    await file.close()
    await rm(partial, { force: true })
    throw error
  }
}
