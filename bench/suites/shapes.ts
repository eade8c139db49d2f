// Shapes of data that the other suites do not use, each against prepared `pg` on the plain table that would hold it.
import { randomBytes } from 'node:crypto'
import { type Column, col, defineTable, type Repository, type UntypedShape } from '../../src/index.js'
import { type Bench, describeRates, POOL_SIZE } from '../harness.js'
import { scattered } from '../orders.js'

type Fields = Record<string, unknown>

/** Tables with one key column, `id`. */
interface Shape {
  readonly name: string
  readonly key: keyof typeof TYPES
  readonly columns: Record<string, keyof typeof TYPES>
  readonly row: (count: number) => Fields
  readonly rows: number
  readonly tables?: number
  readonly callers?: number
  /** Which row the next call is for. Default: any. */
  readonly pick?: (count: number, rows: number) => number
}

const TYPES = {
  string: [col.string(), 'text'],
  integer: [col.integer(), 'bigint'],
  binary: [col.binary(), 'bytea'],
} as const

const WIDE = Array.from({ length: 200 }, (_, at) => [`c${at}`, at % 2 ? 'integer' : 'string'] as const)
const MEGABYTE = randomBytes(2 ** 19).toString('hex')
const SMALL = { key: 'integer', columns: { note: 'string', qty: 'integer' } } as const
const small = (id: number): Fields => ({ id, note: `note ${id}`, qty: id % 9 })

const SHAPES: Shape[] = [
  {
    name: '200 columns',
    key: 'integer',
    columns: Object.fromEntries(WIDE),
    rows: 5000,
    row(id) {
      const row: Fields = { id }
      for (const [name, type] of WIDE) row[name] = type === 'string' ? `${name} of ${id}` : id
      return row
    },
  },
  { ...SMALL, name: '1 MB values', rows: 50, callers: 8, row: (id) => ({ id, note: MEGABYTE, qty: 1 }) },
  {
    ...SMALL,
    name: 'Binary keys',
    key: 'binary',
    rows: 50_000,
    row: (id) => ({ ...small(id), id: Buffer.from(String(id).padStart(32, '\0')) }),
  },
  // Half of the calls go to 2% of the rows, and a sixth to one row.
  { ...SMALL, name: 'Skewed keys', rows: 50_000, row: small, pick: (_, rows) => Math.floor(rows * Math.random() ** 6) },
  { ...SMALL, name: '1,000 rows', rows: 1000, row: small },
  { ...SMALL, name: '1,000,000 rows', rows: 1_000_000, row: small },
  { ...SMALL, name: '500 tables', tables: 500, rows: 20, row: small },
]

export default async function shapes(bench: Bench): Promise<void> {
  for (const shape of SHAPES) if (bench.wants(shape.name)) await measure(bench, shape).finally(() => bench.close())
  if (bench.wants('Deep history')) await deepHistory(bench)
}

async function measure(bench: Bench, shape: Shape): Promise<void> {
  const { tables = 1, callers = 64, pick = scattered, row } = shape
  const rows = bench.rows(shape.rows)
  const [pool, store] = [await bench.pool(), await bench.store()]
  const columns = Object.entries(shape.columns)
  const definitions = Array.from({ length: tables }, (_, at) =>
    defineTable(`t${at}`, {
      key: { id: TYPES[shape.key][0] },
      columns: Object.fromEntries<Column>(columns.map(([name, type]) => [name, TYPES[type][0]])),
    } as never),
  )
  await store.sync(definitions)
  // Each is dropped alone: together they would take more locks than a transaction may.
  bench.defer(async () => {
    for (const { name } of definitions) await Promise.all([store.deleteTable(name), pool.query(`drop table ${name}`)])
  })
  const repos = definitions.map((definition) => store.repository(definition) as unknown as Repository<UntypedShape>)
  const values = [0, ...columns].map((_, at) => `$${at + 1}`)
  const replace = columns.map(([name]) => `${name} = excluded.${name}`)
  const plain = definitions.map(({ name }) => ({
    put: {
      name: `put ${name}`,
      text: `insert into ${name} values (${values}) on conflict (id) do update set ${replace}`,
    },
    get: { name: `get ${name}`, text: `select * from ${name} where id = $1` },
  }))
  for (const [at, { name }] of definitions.entries()) {
    const declared = columns.map(([column, type]) => `${column} ${TYPES[type][1]}`)
    await pool.query(`create table ${name} (id ${TYPES[shape.key][1]} primary key, ${declared})`)
    for (let start = 0; start < rows; start += 5000) {
      const batch = Array.from({ length: Math.min(5000, rows - start) }, (_, place) => row(start + place))
      const asSql = batch.map((one) => ({
        ...one,
        id: one.id instanceof Buffer ? `\\x${one.id.toString('hex')}` : one.id,
      }))
      await Promise.all([
        repos[at]?.putRows(batch as never),
        pool.query(`insert into ${name} select * from json_populate_recordset(null::${name}, $1)`, [
          JSON.stringify(asSql),
        ]),
      ])
    }
  }

  const made = Array.from({ length: Math.min(rows * 4, 100_000) }, (_, count) => row(pick(count, rows)))
  const next = (count: number): Fields => made[count % made.length] as Fields
  const on = <T>(list: T[], count: number): T => list[count % tables] as T
  const works = {
    get: {
      cellstore: (count: number) => on(repos, count).getRow({ id: next(count).id as never }),
      'prepared pg': (count: number) => pool.query({ ...on(plain, count).get, values: [next(count).id] }),
    },
    put: {
      cellstore: (count: number) => on(repos, count).putRow(next(count) as never),
      'prepared pg': (count: number) => pool.query({ ...on(plain, count).put, values: Object.values(next(count)) }),
    },
  }
  for (const [work, contenders] of Object.entries(works)) {
    // Every connection has to plan each table's statements once.
    for (const call of tables > 1 ? Object.values(contenders) : [])
      for (let at = 0; at < tables; at++)
        for (let round = 0; round < 3; round++)
          await Promise.all(Array.from({ length: POOL_SIZE }, (_, next) => call(at + next)))
    const rates = await bench.race(callers, contenders)
    const name = `${shape.name}: ${work}, ${callers} callers`
    bench.report({ name, detail: describeRates(rates), ratio: rates.cellstore / rates['prepared pg'], atLeast: 2 })
  }
}

async function deepHistory(bench: Bench): Promise<void> {
  const [rows, versions] = [20, bench.rows(10_000)]
  const [pool, store] = [await bench.pool(), await bench.store()]
  const table = defineTable('t', { key: { id: col.integer() }, columns: { qty: col.integer() }, maxVersions: versions })
  await store.sync([table])
  const repo = store.repository(table)
  const start = Date.now() - 3_600_000
  await pool.query(`
    create table history (id bigint, version bigint, qty bigint, primary key (id, version));
    insert into history select id, ${start} + n, n from generate_series(0, ${rows - 1}) id, generate_series(0, ${versions - 1}) n`)
  for (let id = 0; id < rows; id++) {
    await Promise.all(
      Array.from({ length: versions }, (_, qty) => repo.updateRow({ id }, { set: { qty } }, { version: start + qty })),
    )
  }
  const text = 'select version, qty from history where id = $1 order by version desc limit 10'
  const rates = await bench.race(64, {
    cellstore: (count) => repo.getVersions({ id: count % rows }, { maxVersions: 10 }),
    'prepared pg': (count) => pool.query({ name: 'newest', text, values: [count % rows] }),
  })
  bench.report({
    name: 'Deep history: the newest 10 of 10,000 versions, 64 callers',
    detail: describeRates(rates),
    ratio: rates.cellstore / rates['prepared pg'],
    atLeast: 2,
  })
}
