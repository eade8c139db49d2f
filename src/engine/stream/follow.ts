import { setTimeout as sleep } from 'node:timers/promises'
import { abortedError, type CallOptions } from '../../model/call.js'
import type { Engine } from '../engine.js'
import { Checkpoints } from './checkpoints.js'
import type { StreamPosition, StreamStart } from './position.js'
import { readStream, type StreamChange, seekStream } from './read.js'

export interface FollowOptions extends CallOptions {
  /** With a checkpoint, where a new one starts. */
  readonly from: StreamStart
  /** Waits for further changes, where it would end with those committed before it began. */
  readonly follow: boolean
  readonly checkpoint?: string | undefined
}

/** A reader that has caught up looks again after a pause, which doubles while the stream is quiet. */
const MIN_PAUSE_MS = 10
const MAX_PAUSE_MS = 250
/** A slow reader's checkpoint moves this often, even within a page. */
const SAVE_EVERY_MS = 1000

/**
 * A stream's changes one by one, each with the position after it. A change counts as handled once the next one is
 * asked for, and a checkpoint never moves past one that is not.
 */
export async function* followStream(
  engine: Engine,
  table: string,
  { from, follow, checkpoint, signal, timeoutMs }: FollowOptions,
): AsyncGenerator<[StreamChange, StreamPosition], void, undefined> {
  const options = { signal, timeoutMs }
  const checkpoints = new Checkpoints(engine, table)
  let handled = await (checkpoint === undefined
    ? seekStream(engine, table, from, options)
    : checkpoints.open(checkpoint, from, options))
  const end = follow ? Number.POSITIVE_INFINITY : (await seekStream(engine, table, 'end', options)).offset
  let saved = handled
  let savedAt = performance.now()
  const save = async (): Promise<void> => {
    const last = saved
    saved = handled
    savedAt = performance.now()
    // Without the signal, so that a reader that is told to stop still records how far it came.
    if (checkpoint !== undefined && last !== handled)
      await checkpoints.advance(checkpoint, last, handled, { timeoutMs })
  }

  try {
    let pauseMs = MIN_PAUSE_MS
    do {
      const page = await readStream(engine, table, handled, options)
      for (const change of page.changes) {
        if (change.offset >= end) break
        if (signal?.aborted) throw abortedError(signal)
        const next = { stream: handled.stream, offset: change.offset + 1 }
        yield [change, next]
        handled = next
        if (performance.now() - savedAt >= SAVE_EVERY_MS) await save()
      }
      await save()
      pauseMs = page.changes.length > 0 ? MIN_PAUSE_MS : Math.min(pauseMs * 2, MAX_PAUSE_MS)
      // An abort only cuts the pause short: the next read reports it.
      if (follow && !page.more) await sleep(pauseMs, undefined, { signal }).catch(() => {})
    } while (handled.offset < end)
  } finally {
    // The reason for leaving matters more, and an unsaved checkpoint only means that some changes come again.
    await save().catch((err) => engine.logger.warn({ err, table, checkpoint }, 'A checkpoint could not be saved'))
  }
}
