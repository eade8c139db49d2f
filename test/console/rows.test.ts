import { describe, expect, test } from 'vitest'
import { col, days, defineTable } from '../../src/index.js'
import { backends, DAY, T0, uniqueName, useStore } from '../support/stores.js'
import { cells, go, loading, MARKUP, noBrowser, press, useBrowser } from './support.js'

describe.skipIf(noBrowser)('rows', () => {
  const fixture = useStore(backends[0])
  const open = useBrowser()

  async function create(key: object, options = {}) {
    const name = uniqueName()
    await fixture.create(defineTable(name, { key, columns: {}, ...options }))
    return { table: fixture.store.table(name), path: `tables/${name}` }
  }

  test('they are browsed by key, in pages and in both directions', async () => {
    const { table, path } = await create({ shop: col.string(), id: col.integer() })
    const page = await open(fixture.store, `${path}/rows`)
    expect(await page.locator('.empty').innerText()).toBe('This table has no rows.')
    await table.putRows(['a', 'b', 'c'].flatMap((shop) => Array.from({ length: 27 }, (_, id) => ({ shop, id }))))
    const keys = async () => (await cells(page, 'Rows')).map(([key]) => key)

    await page.getByLabel('shop').fill('b')
    await press(page, 'Show')
    await press(page, 'Next')
    expect(await keys()).toEqual(['b / 25', 'b / 26'])
    await page.getByLabel('id integer').fill('1')
    await page.getByLabel('Keys').selectOption('from here on')
    await page.getByLabel('Descending').check()
    await press(page, 'Show')
    expect((await keys()).slice(0, 3)).toEqual(['b / 1', 'b / 0', 'a / 26'])
    await page.getByLabel('id integer').fill('1.5')
    await press(page, 'Show')
    expect(await page.getByRole('alert').innerText()).toContain("'id' takes a whole number")
  })

  test('markup stays text, and every kind of key opens its own row', async () => {
    const { table, path } = await create({ s: col.string(), n: col.bigint(), b: col.binary() })
    const texts = ['', '\0\r\n', ' +%/../?#', MARKUP, '茶'.repeat(341)]
    const b = Uint8Array.of(0, 255)
    await table.putRows(texts.map((s, at) => ({ s, n: 2n ** 63n - 1n, b, place: `row ${at}`, constructor: MARKUP })))
    await table.putRow({ s: '😀', n: 0n, b: new Uint8Array(), ['__proto__']: -0, whole: 2, words: '😀'.repeat(31) })
    const page = await open(fixture.store, `${path}/rows`)
    const listed = await cells(page, 'Rows')
    expect(listed[3]).toEqual([`${MARKUP} / 9223372036854775807 / 0x00ff`, '', MARKUP, 'row 3', '', ''])
    expect(listed[5]).toEqual(['😀 / 0 / 0x', '-0.0', '', '', '2.0', `${'😀'.repeat(30)}… 124 bytes`])
    for (const at of texts.keys()) {
      await loading(page, () => page.locator('td a').nth(at).click())
      expect((await cells(page, 'Versions')).map(([, value]) => value)).toEqual([MARKUP, `row ${at}`])
      await press(page, 'Rows')
    }
    await page.getByLabel('s string').fill(MARKUP)
    await press(page, 'Show')
    expect(await cells(page, 'Rows')).toHaveLength(1)
    await go(page, `tables/${encodeURIComponent(MARKUP)}/rows`)
    expect(await page.getByRole('alert').innerText()).toContain('<img src=x')
  })

  test('keys that differ look different', async () => {
    const { table, path } = await create({ id: col.string() })
    const long = 'https://example.com/'.repeat(50)
    await table.putRows([' ', 'a', 'a\n', 'a ', `${long}1`, `${long}2`, 'x\u202egpj.exe'].map((id) => ({ id })))
    const page = await open(fixture.store, `${path}/rows`)
    expect((await cells(page, 'Rows')).flat()).toEqual([
      '␣',
      'a',
      'a↵',
      'a␣',
      `${long}1`,
      `${long}2`,
      'x\\u202egpj.exe',
    ])
    await press(page, `${long}2`)
    expect(await page.getByRole('heading', { level: 2 }).innerText()).toBe(`Row ${long}2`)
    expect(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth)).toBe(true)
  })

  test('a timestamp in the key is typed as it is shown', async () => {
    const { table, path } = await create({ at: col.timestamp() })
    await table.putRows([{ at: T0 }, { at: T0 + 1 }])
    const page = await open(fixture.store, `${path}/rows`)
    await page.getByLabel('at timestamp').fill('2016-07-20 16:00:00.001 UTC')
    await press(page, 'Show')
    expect(await cells(page, 'Rows')).toEqual([['2016-07-20 16:00:00.001 UTC']])
  })

  test('a row shows each readable version on a timeline, with when it expires', async () => {
    const options = { timeToLive: days(10), maxVersions: 100, maxVersionOffset: days(10) }
    const { table, path } = await create({ id: col.string() }, options)
    const status = [9, 5, 0].map((age) => ({ version: T0 - age * DAY, value: `day ${age}` }))
    const visits = Array.from({ length: 52 }, (_, at) => ({ version: T0 - at, value: BigInt(at) }))
    await table.putVersions({ id: 'a' }, { status, visits })
    fixture.now = T0 + 2 * DAY
    const page = await open(fixture.store, `${path}/row?k0=a`)
    expect((await cells(page, 'Versions')).slice(0, 3)).toEqual([
      ['status string', 'day 0', '2016-07-20 16:00:00 UTC', 'Dated 2 days ago', 'in 8 days'],
      ['', 'day 5', '2016-07-15 16:00:00 UTC', 'Dated 7 days ago', 'in 3 days'],
      ['visits integer', '0', '2016-07-20 16:00:00 UTC', 'Dated 2 days ago', 'in 8 days'],
    ])
    const bars = await page
      .locator('.bar')
      .evaluateAll((all) => all.map((bar) => [bar.getAttribute('x'), bar.getAttribute('width')]))
    expect(bars.slice(0, 2)).toEqual([
      ['33.3%', '66.7%'],
      ['0%', '66.7%'],
    ])
    await press(page, 'Older versions of visits')
    expect((await cells(page, 'Versions')).at(-2)[1]).toBe('49')
    await press(page, 'Older versions of visits')
    expect((await cells(page, 'Versions')).map(([, value]) => value)).toEqual(['50', '51'])
  })
})
