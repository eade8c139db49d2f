import { createHash } from 'node:crypto'

/** The same choices for the same seed. */
export class Random {
  #state: number

  constructor(seed: string) {
    this.#state = (createHash('sha1').update(seed).digest().readUInt32LE() % 2_147_483_646) + 1
  }

  /** From 0 up to but not including `count`. */
  below(count: number): number {
    this.#state = (this.#state * 48_271) % 2_147_483_647
    return this.#state % count
  }

  percent(chance: number): boolean {
    return this.below(100) < chance
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)] as T
  }

  shuffle<T>(items: readonly T[]): T[] {
    const left = [...items]
    return items.flatMap(() => left.splice(this.below(left.length), 1))
  }
}
