import { context, metrics, SpanStatusCode, trace } from '@opentelemetry/api'
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks'
import { MeterProvider, MetricReader } from '@opentelemetry/sdk-metrics'
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base'
import { expect, onTestFinished, test } from 'vitest'
import { beginCall } from '../../src/engine/telemetry/calls.js'
import { col, days, defineTable } from '../../src/index.js'
import { elasticsearch, useSearchStore } from '../support/search.js'
import { codeOf, collect, DAY, uniqueName } from '../support/stores.js'

const fixture = useSearchStore()
const SECRET = 'top-secret'

class Reader extends MetricReader {
  protected async onShutdown() {}
  protected async onForceFlush() {}
}

/** Registers an SDK for this test, after the store has connected, and makes a table. */
async function observe(spec = {}) {
  const name = uniqueName()
  const repo = await fixture.create(
    defineTable(name, { key: { id: col.string() }, columns: { text: col.string() }, ...spec }),
  )
  const exporter = new InMemorySpanExporter()
  const reader = new Reader()
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable())
  trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }))
  metrics.setGlobalMeterProvider(new MeterProvider({ readers: [reader] }))
  const readMetrics = async () =>
    (await reader.collect()).resourceMetrics.scopeMetrics.flatMap((scope) => scope.metrics)
  onTestFinished(async () => {
    const spans = exporter
      .getFinishedSpans()
      .map(({ name, attributes, events, status }) => ({ name, attributes, events, status }))
    const everything = JSON.stringify([spans, await readMetrics()])
    for (const api of [context, trace, metrics]) api.disable()
    expect(everything).not.toContain(SECRET)
  })
  return {
    name,
    repo,
    spans: (wanted: string) => exporter.getFinishedSpans().filter((span) => span.name === wanted),
    /** The value of each of a metric's points that has these attributes. */
    async points(metric: string, attributes: Record<string, string> = {}) {
      const points = (await readMetrics()).find(({ descriptor }) => descriptor.name === metric)?.dataPoints ?? []
      const wanted = Object.entries(attributes)
      return points
        .filter((point) => wanted.every(([key, value]) => point.attributes[key] === value))
        .map(({ value }) => value)
    },
  }
}

const idOf = (span) => span.spanContext().spanId
const parentOf = (span) => span.parentSpanContext?.spanId

function inRequest<T>(work: () => Promise<T>) {
  return trace.getTracer('app').startActiveSpan('request', (span) => work().finally(() => span.end()))
}

test('nothing is made for a call while no SDK is registered', () => {
  expect(beginCall('get', 'orders')).toBeUndefined()
})

test('each call is a span under its caller, and a batch is linked to the calls that shared it', async () => {
  const { name, repo, spans, points } = await observe()
  await Promise.all([1, 2, 3].map((n) => inRequest(() => repo.putRow({ id: `${SECRET}${n}`, text: SECRET }))))
  const puts = spans(`put ${name}`)
  expect(puts.map(parentOf).sort()).toEqual(spans('request').map(idOf).sort())
  expect(puts[0].attributes).toEqual({
    'db.system.name': 'cellstore',
    'db.operation.name': 'put',
    'db.collection.name': name,
  })
  const [batch] = spans(`batch write ${name}`)
  expect([parentOf(batch), ...batch.links.map((link) => link.context.spanId)].sort()).toEqual(puts.map(idOf).sort())

  await repo.getRow({ id: SECRET })
  await repo.updateRow({ id: SECRET }, { set: { text: SECRET } })
  await repo.deleteRow({ id: SECRET })
  await collect(repo.getRange({ where: { text: SECRET } }))
  for (const operation of ['get', 'update', 'delete', 'scan'])
    expect(spans(`${operation} ${name}`), operation).toHaveLength(1)
  expect(await points('cellstore.call.duration', { 'db.operation.name': 'put' })).toMatchObject([{ count: 3 }])
  expect(await points('cellstore.batch.calls', { 'db.operation.name': 'write' })).toMatchObject([{ max: 3, min: 1 }])
  expect(await points('cellstore.batch.calls', { 'db.operation.name': 'read' })).toMatchObject([{ count: 1 }])
})

test("a failure is counted once, by its code, and the caller's own error says nothing", async () => {
  const { name, repo, spans, points } = await observe()
  expect(await codeOf(repo.putRow({ id: 'a' }, { if: { text: SECRET } }))).toBe('CONDITION_FAILED')
  const stop = new AbortController()
  const aborted = codeOf(repo.getRow({ id: 'a' }, { signal: stop.signal }))
  stop.abort(SECRET)
  expect(await aborted).toBe('ABORTED')
  const failing = fixture.store.transaction(async (tx) => {
    await tx.table(name).deleteRow({ id: SECRET })
    throw new Error(SECRET)
  })
  await expect(failing).rejects.toThrow(SECRET)

  expect(spans(`put ${name}`)).toMatchObject([
    { status: { code: SpanStatusCode.ERROR }, attributes: { 'error.type': 'CONDITION_FAILED' } },
  ])
  expect(spans(`delete ${name}`).map(parentOf)).toEqual(spans('transaction').map(idOf))
  for (const type of ['CONDITION_FAILED', 'ABORTED', '_OTHER'])
    expect(await points('cellstore.call.duration', { 'error.type': type }), type).toMatchObject([{ count: 1 }])
})

test('a call for many rows has one span, however many they are', async () => {
  const { name, repo, spans, points } = await observe()
  await repo.putRows(Array.from({ length: 3000 }, (_, id) => ({ id: String(id) })))
  expect(spans(`put ${name}`)).toEqual([])
  const [bulk] = spans('bulk')
  expect(bulk.attributes['db.operation.batch.size']).toBe(3000)
  expect(new Set(spans(`batch write ${name}`).map(parentOf))).toEqual(new Set([idOf(bulk)]))
  expect(await points('cellstore.call.duration')).toMatchObject([{ count: 3000 }])
})

test('a sweep is a span under its job, and what it removed is counted', async () => {
  const { name, repo, spans, points } = await observe({ timeToLive: days(1) })
  await repo.putRows(['a', 'b'].map((id) => ({ id, text: SECRET })))
  fixture.now += 2 * DAY
  await fixture.store.runJob('table-ttl')
  expect(spans(`sweep ${name}`)[0].attributes).toMatchObject({ 'cellstore.rows': 2 })
  expect(parentOf(spans(`sweep ${name}`)[0])).toBe(idOf(spans('job table-ttl')[0]))
  expect(await points('cellstore.job.removed', { 'db.collection.name': name, 'cellstore.kind': 'rows' })).toEqual([2])
  expect(await points('cellstore.job.duration', { 'cellstore.job': 'table-ttl' })).toMatchObject([{ count: 1 }])
})

test.skipIf(!elasticsearch)("the mirror's work, a search and the index job are observed", async () => {
  const searchIndexes = { main: { timeToLive: days(1), fields: { text: 'keyword' } } }
  const { name, repo, spans, points } = await observe({ allowUpdate: false, searchIndexes })
  await repo.putRow({ id: SECRET, text: SECRET })
  expect((await repo.search('main', { where: { text: SECRET }, consistent: true })).rows).toHaveLength(1)
  expect(spans(`search ${name}`)).toHaveLength(1)
  expect(spans('mirror')).toMatchObject([{ attributes: { 'cellstore.rows': 1 } }])
  expect(await points('cellstore.mirror.rows')).toEqual([1])

  fixture.now += 3 * DAY
  await fixture.store.runJob('index-ttl')
  expect(await points('cellstore.job.removed', { 'cellstore.index': 'main' })).toEqual([1])
})
