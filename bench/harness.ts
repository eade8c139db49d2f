import { randomBytes } from 'node:crypto'
import pg from 'pg'
import { type ConnectOptions, connect, type Store } from '../src/index.js'

/** Every contender gets a pool of this size. */
export const POOL_SIZE = 10

export interface Settings {
  readonly postgres: string
  readonly elasticsearch: string | undefined
  /** The length of one timed round. */
  readonly seconds: number
  readonly rounds: number
  /** Multiplies every row count: 1 for the published figures. */
  readonly scale: number
  /** Runs only the measurements whose name matches. */
  readonly only: RegExp
}

/** A ratio, and the bound that it should keep. */
export interface Figure {
  readonly name: string
  /** The measurements behind the ratio, in words. */
  readonly detail: string
  readonly ratio: number
  readonly atLeast?: number
  readonly atMost?: number
}

/** A file in `suites/` exports one of these as its default. */
export type Suite = (bench: Bench) => Promise<void>

/** What a suite works with. Whatever it opens through this is closed and removed when the suite ends. */
export class Bench {
  readonly settings: Settings
  readonly figures: Figure[] = []
  readonly #cleanups: (() => unknown)[] = []

  constructor(settings: Settings) {
    this.settings = settings
  }

  /** Whether to take the measurement with this name. */
  wants(name: string): boolean {
    return this.settings.only.test(name)
  }

  /** A row count at the run's scale. */
  rows(count: number): number {
    return Math.ceil(count * this.settings.scale)
  }

  /** A store in a schema of its own, with no background work unless asked for. */
  async store(options: ConnectOptions = {}): Promise<Store & { schema: string }> {
    const schema = options.schema ?? this.#schema()
    const target = options.embedded ? {} : { postgres: this.settings.postgres }
    const store = await connect({ ...target, poolSize: POOL_SIZE, jobs: false, ...options, schema })
    this.defer(() => store.close())
    return Object.assign(store, { schema })
  }

  /** A pool whose search path is a new, empty schema. */
  async pool(): Promise<pg.Pool> {
    const schema = this.#schema()
    const pool = new pg.Pool({
      connectionString: this.settings.postgres,
      max: POOL_SIZE,
      options: `-c search_path=${schema}`,
    })
    this.defer(() => pool.end())
    await pool.query(`create schema ${schema}`)
    return pool
  }

  /** Operations per second of each contender: the median of rounds that take turns, after one to warm up. */
  async race<Name extends string>(
    callers: number,
    contenders: Record<Name, (count: number) => PromiseLike<unknown>>,
  ): Promise<Record<Name, number>> {
    const counts = new Map<Name, number>()
    return this.compare(contenders, async (operation, name, warming) => {
      const start = performance.now()
      const end = start + this.settings.seconds * (warming ? 400 : 1000)
      const first = counts.get(name) ?? 0
      let count = first
      const call = async (): Promise<void> => {
        while (performance.now() < end) await operation(count++)
      }
      await Promise.all(Array.from({ length: callers }, call))
      counts.set(name, count)
      return ((count - first) * 1000) / (performance.now() - start)
    })
  }

  /** The median of what `measure` gives for each contender, over rounds that take turns, after one to warm up. */
  async compare<Name extends string, T>(
    contenders: Record<Name, T>,
    measure: (contender: T, name: Name, warming: boolean) => Promise<number>,
  ): Promise<Record<Name, number>> {
    const entries = (Object.entries(contenders) as [Name, T][]).map(([name, contender]) => ({
      name,
      contender,
      samples: [] as number[],
    }))
    for (let round = 0; round <= this.settings.rounds; round++) {
      for (const { name, contender, samples } of entries) {
        const sample = await measure(contender, name, round === 0)
        if (round > 0) samples.push(sample)
      }
    }
    return Object.fromEntries(entries.map(({ name, samples }) => [name, percentile(samples, 50)])) as Record<
      Name,
      number
    >
  }

  report(figure: Figure): void {
    const { name, detail, ratio, atLeast, atMost } = figure
    const missed = (atLeast !== undefined && ratio < atLeast) || (atMost !== undefined && ratio > atMost)
    const target = atLeast !== undefined ? `≥ ${atLeast}` : atMost !== undefined ? `≤ ${atMost}` : ''
    this.figures.push(figure)
    console.log(`| ${name} | ${detail} | ${Number(ratio.toPrecision(3))} | ${target}${missed ? ' **missed**' : ''} |`)
  }

  /** Runs `cleanup` when the suite ends, before those that were deferred earlier. */
  defer(cleanup: () => unknown): void {
    this.#cleanups.push(cleanup)
  }

  async close(): Promise<void> {
    for (const cleanup of this.#cleanups.splice(0).reverse()) await cleanup()
  }

  #schema(): string {
    const schema = `bench_${randomBytes(6).toString('hex')}`
    this.defer(async () => {
      const client = new pg.Client(this.settings.postgres)
      await client.connect()
      await client
        .query(`drop schema if exists ${schema}_report, ${schema}_jobs, ${schema} cascade`)
        .finally(() => client.end())
    })
    return schema
  }
}

/** How many milliseconds `work` takes. */
export async function timed(work: () => PromiseLike<unknown>): Promise<number> {
  const start = performance.now()
  await work()
  return performance.now() - start
}

export function percentile(samples: readonly number[], percent: number): number {
  return samples.toSorted((a, b) => a - b)[
    Math.min(samples.length - 1, Math.floor((samples.length * percent) / 100))
  ] as number
}

/** Rates by contender, as in `cellstore 41,200/s, pg 7,400/s`. */
export function describeRates(rates: Record<string, number>, unit = '/s'): string {
  const format = (rate: number): string => Number(rate.toPrecision(3)).toLocaleString('en-US')
  return Object.entries(rates)
    .map(([name, rate]) => `${name} ${format(rate)}${unit}`)
    .join(', ')
}
