import { type FileHandle, open } from 'node:fs/promises'
import { format, parse } from 'node:path'
import { fileError, type Line, withoutEnding } from './lines.js'

/** Rejected lines as they stood in the file, so that they can be mended and imported. It is made on first use. */
export class RejectsFile {
  /** Set once there is such a file. */
  path: string | undefined
  readonly #wanted: string
  readonly #header: string
  readonly #mode: number
  #file: FileHandle | undefined

  /** @param mode The imported file's permissions: whoever may not read it may not read its lines here. */
  constructor(wanted: string, header: string, mode: number) {
    this.#wanted = wanted
    this.#header = header
    this.#mode = (mode & 0o666) | 0o600
  }

  async add(lines: readonly Line[]): Promise<void> {
    if (lines.length === 0) return
    try {
      const start = this.#file ? '' : this.#header
      this.#file ??= await this.#create()
      const ended = lines.map(({ text }) => (withoutEnding(text) === text ? `${text}\n` : text))
      await this.#file.appendFile(start + ended.join(''))
    } catch (error) {
      throw fileError(error, 'keep rejected lines (set rejectsFile) in', this.path ?? this.#wanted)
    }
  }

  async close(): Promise<void> {
    await this.#file?.sync().finally(() => this.#file?.close())
  }

  /** Never replaces a file, which may hold lines that someone is still mending. */
  async #create(): Promise<FileHandle> {
    for (let count = 1; ; count++) {
      const path = count === 1 ? this.#wanted : withSuffix(this.#wanted, `-${count}`)
      try {
        const file = await open(path, 'ax', this.#mode)
        this.path = path
        return file
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error
      }
    }
  }
}

/** Adds to a file's name, before its extension. */
export function withSuffix(path: string, suffix: string): string {
  const { dir, name, ext } = parse(path)
  return format({ dir, name: name + suffix, ext })
}
