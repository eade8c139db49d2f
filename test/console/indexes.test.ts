import { describe, expect, test } from 'vitest'
import { col, days, defineTable } from '../../src/index.js'
import { quietLogger } from '../mirror/support.js'
import { elasticsearch, engineRequest, useSearchStore } from '../support/search.js'
import { DAY, T0, uniqueName } from '../support/stores.js'
import { cells, figures, go, loading, MARKUP, noBrowser, press, refusal, useBrowser } from './support.js'

describe.skipIf(noBrowser || !elasticsearch)('search indexes', () => {
  const fixture = useSearchStore(undefined, { logger: quietLogger() })
  const open = useBrowser()

  async function create(options = {}) {
    const name = uniqueName()
    await fixture.create(defineTable(name, { key: { id: col.string() }, columns: {}, ...options }))
    const saved = async () => (await fixture.store.listSearchIndexes(name))[0]
    return { name, saved, table: fixture.store.table(name), path: `tables/${name}` }
  }

  async function saveTtl(page, text: string) {
    await page.locator('#timeToLive').fill(text)
    await press(page, 'Save')
  }

  test('one is created from proposed and typed fields, shows its build, and is searched', async () => {
    const { table, path, saved } = await create({ allowUpdate: false })
    const common = { at: '2016-07-20', digits: '123', ip: '10.0.0.1', json: '{"a":1}', tags: '["a"]', ok: true }
    const rows = Array.from({ length: 30 }, (_, at) => ({ id: `r${at}`, note: 'wrap it as a gift', n: BigInt(at) }))
    await table.putRows([...rows, { id: MARKUP, ...common, n: MARKUP, x: 0.5, raw: Uint8Array.of(1) }])
    await table.putRow({ id: 'long', n: 2n ** 53n + 1n })
    const page = await open(fixture.store, `${path}/indexes`)
    await press(page, 'New search index')
    await page.getByLabel('Name').fill(MARKUP)
    await page.getByLabel('Column of field 2').fill('later')
    await press(page, 'Propose fields from rows')
    await press(page, 'Create')
    expect(await refusal(page)).toMatchObject({ field: 'name', text: expect.stringContaining('<img src=x') })
    await page.getByLabel('Name').fill('main')
    await press(page, 'Add a field')
    await page.locator('[name=column]:focus').fill('note')
    await press(page, 'Create')
    expect(await page.getByRole('alert').innerText()).toContain("'note' is used twice")
    await page.locator('[name=column]').last().fill('')
    await page.getByText('Advanced options').click()
    await page.locator('#timeToLive').fill('7')
    await loading(page, () => page.keyboard.press('Enter'))

    const { timeToLive, fields } = await saved()
    expect(timeToLive).toBe(days(7))
    expect(fields.map(({ name, type, array }) => `${name} ${type}${array ? '[]' : ''}`).join(', ')).toBe(
      'later keyword, id keyword, at date, digits keyword, ip ip, json flattened, n long, note text, ok boolean, tags keyword[], x double',
    )
    expect(await page.locator('#status').innerText()).toMatch(/pending.*Copied 0 of.*No process/s)
    await page.locator('#timeToLive').fill('typing')
    await fixture.store.drainSearchIndexes()
    await page.locator('#status').getByText('ready').waitFor()
    expect(await page.locator('#timeToLive').inputValue()).toBe('typing')
    await page.reload()
    expect(await figures(page)).toMatchObject({ 'Searchable rows': '32', Lag: 'none', 'Rejected values': '1' })
    expect(await cells(page, 'Values that do not fit')).toEqual([[MARKUP, 'n', MARKUP, 'expected a 64-bit integer']])

    await press(page, 'Search it')
    await page.getByText('More conditions').click()
    const search = async (field: string, value: string, where = '') => {
      await page.getByLabel('Field').selectOption(field)
      await page.getByLabel('Value').fill(value)
      await page.locator('#where').evaluate((area, text) => Object.assign(area, { value: text }).id, where)
      await press(page, 'Search', page.getByRole('search'))
      return (await cells(page, 'Rows')).map(([key]) => key)
    }
    expect(await search('note', 'GIFT')).toHaveLength(25)
    await press(page, 'Next')
    expect(await page.getByRole('heading', { level: 2 }).innerText()).toBe('30 rows found')
    expect(await cells(page, 'Rows')).toHaveLength(5)
    expect(await search('note', 'gift', '{ "n": { "gte": 28 } }')).toEqual(['r28', 'r29'])
    expect(await search('id', MARKUP)).toEqual([MARKUP])
    expect(await search('n', '9007199254740993')).toEqual(['long'])
    for (const time of ['2016-07-20', '2016-07-20 00:00:00 UTC ', '1468972800000'])
      expect(await search('at', time)).toEqual([MARKUP])
    expect(await search('ok', 'TRUE')).toEqual([MARKUP])
    expect(await search('n', '', MARKUP)).toEqual([])
    expect(await page.getByRole('alert').innerText()).toContain('not JSON')
    expect(await page.locator('#where').inputValue()).toBe(MARKUP)
  })

  test('the steps that R9 gives for lowering a table’s TTL work, and so do R10’s for undoing that', async () => {
    const { name, path } = await create({ searchIndexes: { main: { fields: { id: 'keyword' } } } })
    const page = await open(fixture.store, `${path}/options`)
    await saveTtl(page, '7')
    expect(await refusal(page)).toMatchObject({
      field: 'timeToLive',
      steps: [
        'Leave the TTL as it was, turn on “Full-row updates”, or turn off “Allow updates”, and save.',
        'Set the TTL of main to 7 days or less.',
        'Set this TTL to 7 days, and save, with updates still off or full-row.',
      ],
    })
    await page.getByLabel('Full-row updates').check()
    await saveTtl(page, '')
    await saveTtl(page, '7')
    await press(page, 'main')
    await saveTtl(page, '7')
    await press(page, 'Options')
    await saveTtl(page, '7')
    await press(page, 'Apply the change')
    expect((await fixture.store.describeTable(name)).options.timeToLive).toBe(days(7))

    await page.getByLabel('Full-row updates').uncheck()
    await press(page, 'Save')
    expect(await refusal(page)).toMatchObject({
      field: 'updateFullRow',
      steps: [/empty the table’s TTL/, /^Empty the TTL of main/, /^Change this option/].map((step) =>
        expect.stringMatching(step),
      ),
    })
    await page.getByLabel('Full-row updates').check()
    await saveTtl(page, '')
    await go(page, `${path}/indexes/main`)
    await saveTtl(page, '')
    await press(page, 'Options')
    await page.getByLabel('Full-row updates').uncheck()
    await press(page, 'Save')
    expect((await fixture.store.describeTable(name)).options).toMatchObject({ timeToLive: -1, updateFullRow: false })
  })

  test('an index’s TTL is a day at least, needs whole rows, and cannot exceed the table’s', async () => {
    const { name, path, saved } = await create({ timeToLive: days(30) })
    const page = await open(fixture.store, `${path}/new-index`)
    await page.getByLabel('Name').fill('main')
    await page.getByLabel('Column of field 1').fill('id')
    await press(page, 'Create')
    expect((await refusal(page)).steps[0]).toMatch(/^In the table’s options, turn on “Full-row updates”/)
    await fixture.store.updateTable(name, { updateFullRow: true })
    await press(page, 'Create')

    await saveTtl(page, '31')
    expect((await refusal(page)).steps[0]).toBe('In the table’s options, raise the TTL to 31 days or more.')
    await page.getByLabel('Unit of Time to live').selectOption('hours')
    await saveTtl(page, '23')
    expect((await refusal(page)).text).toContain('a day at least')
    expect((await saved()).timeToLive).toBe(days(30))
    await saveTtl(page, '24')
    expect((await saved()).timeToLive).toBe(days(1))

    await press(page, 'Delete the index')
    expect((await refusal(page)).field).toBe('risk')
    await page.getByLabel('I understand').check()
    await press(page, 'Delete the index')
    expect(await saved()).toBeUndefined()
  })

  test('its page shows lag, refused rows and a rebuild, and its job runs on demand', async () => {
    const main = { timeToLive: days(1), fields: { tag: { type: 'nested', fields: { n: 'long' } } } }
    const { name, table, path } = await create({ allowUpdate: false, searchIndexes: { main } })
    await fixture.store.drainSearchIndexes()
    const { engineIndex } = await fixture.store.describeSearchIndex(name, 'main')
    await engineRequest('PUT', `/${engineIndex}/_settings`, { 'mapping.nested_objects.limit': 1 })
    await table.putRows([{ id: 'refused', tag: '[{"n":1},{"n":2}]' }, { id: 'taken' }])
    const page = await open(fixture.store, `${path}/indexes`)
    expect((await cells(page, 'Search indexes'))[0][5]).toMatch(/, 2 changes$/)
    await fixture.store.drainSearchIndexes()
    await press(page, 'main')
    expect((await cells(page, 'Rows that the engine refused')).map(([key]) => key)).toEqual(['refused'])

    fixture.now = T0 + 3 * DAY
    await press(page, 'Retention')
    await press(page, 'Run now', page.getByRole('region', { name: 'Index TTL job', exact: true }))
    expect((await cells(page, 'Runs of the Index TTL job'))[0][1]).toMatch(/^1\b/)
    await go(page, `${path}/indexes/main`)
    await press(page, 'Rebuild')
    expect(await page.locator('#status .badge').innerText()).toBe('rebuilding')
  })
})
