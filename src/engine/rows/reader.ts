import type { Activity } from '../activity.js'
import type { EngineContext } from '../context.js'
import { observeBatch } from '../telemetry/calls.js'
import { Coalescer, MAX_QUEUED_CALLS, overloaded } from './coalescer.js'
import { answerGets, fetchShape, type PendingGet } from './gets.js'

/** One table's queue of gets. */
export class Reader extends Coalescer {
  readonly #context: EngineContext
  readonly #activity: Activity
  readonly #waiting = new Map<string, PendingGet[]>()
  #count = 0

  constructor(context: EngineContext, activity: Activity) {
    super()
    this.#context = context
    this.#activity = activity
  }

  submit(get: PendingGet): void {
    if (this.#count >= MAX_QUEUED_CALLS) {
      get.call.reject(overloaded(get.ref.name))
      return
    }
    const shape = fetchShape(get.query)
    const group = this.#waiting.get(shape)
    if (group) group.push(get)
    else this.#waiting.set(shape, [get])
    this.#count++
    this.#activity.begin()
    this.wake()
  }

  protected get ready(): number {
    return this.#count
  }

  protected async send(rows: number): Promise<void> {
    const [shape, group] = this.#waiting.entries().next().value as [string, PendingGet[]]
    const gets = group.splice(0, rows)
    this.#count -= gets.length
    // What is left of the group goes to the back, so that no shape of read starves another.
    this.#waiting.delete(shape)
    if (group.length > 0) this.#waiting.set(shape, group)
    try {
      const answer = (): Promise<void> => answerGets(this.#context, this.#context.database, gets)
      await observeBatch('read', (gets[0] as PendingGet).ref.name, () => gets, answer)
    } catch (error) {
      for (const { call } of gets) call.reject(error)
    }
    this.#activity.end(gets.length)
  }
}
