import type { Readable, Writable } from 'node:stream'

/** What a run of the command has of its process. */
export interface Terminal {
  readonly stdin: Readable & { readonly isTTY?: boolean }
  /** Results, and nothing else. */
  readonly stdout: Writable
  /** Notes, questions, progress, logs and errors. */
  readonly stderr: Writable & { readonly isTTY?: boolean }
  readonly env: Readonly<Record<string, string | undefined>>
  /** Fires on SIGINT or SIGTERM, with the signal's name as its reason. */
  readonly signal: AbortSignal
}
