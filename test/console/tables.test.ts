import { describe, expect, test } from 'vitest'
import { col, days, defineTable } from '../../src/index.js'
import { backends, codeOf, DAY, T0, uniqueName, useStore } from '../support/stores.js'
import { cells, figures, loading, MARKUP, noBrowser, press, refusal, useBrowser } from './support.js'

describe.skipIf(noBrowser)('tables, their options and their retention', () => {
  const fixture = useStore(backends[0])
  const open = useBrowser()

  /** Ten rows, written twice each, half a day to nine and a half days ago. */
  async function aged(options = {}, name = uniqueName()) {
    const spec = { key: { id: col.integer() }, columns: { n: col.integer() }, maxVersions: 2, ...options }
    const repo = await fixture.create(defineTable(name, spec))
    for (let id = 0; id < 10; id++) {
      fixture.now = T0 - (id + 0.5) * DAY
      await repo.putRow({ id, n: 1 })
      await repo.updateRow({ id }, { set: { n: 2 } })
    }
    fixture.now = T0
    return { name, repo, saved: async () => (await fixture.store.describeTable(name)).options }
  }

  test('the list shows rows and options, in pages, and filters by name', async () => {
    await aged({ timeToLive: days(30), updateFullRow: true }, 'listed')
    for (let at = 10; at < 36; at++)
      await fixture.create(defineTable(`listed_${at}`, { key: { id: col.string() }, columns: {} }))
    const page = await open(fixture.store, '?name=LISTED')
    const first = await cells(page, 'Tables')
    expect(first[0]).toEqual(['listed', 'id', '10', expect.stringMatching(/ kB$/), '30 days', '2', 'Full row', 'none'])
    expect(first).toHaveLength(25)
    await press(page, 'Next')
    expect((await cells(page, 'Tables')).map(([name]) => name)).toEqual(['listed_34', 'listed_35'])
    await page.getByLabel('Table name').fill(MARKUP)
    await press(page, 'Filter')
    expect(await page.getByLabel('Table name').inputValue()).toBe(MARKUP)
    expect(await page.locator('.empty').innerText()).toBe('No table has that in its name.')
  })

  test('by keyboard alone: a change that hides data shows how much, and waits to be confirmed', async () => {
    const { name, saved } = await aged()
    const page = await open(fixture.store, `?name=${name}`)
    const tabTo = async (label: string) => {
      const focused = () => page.evaluate(() => document.activeElement.id || document.activeElement.textContent)
      for (let presses = 0; (await focused()) !== label; presses++) {
        expect(presses, `Tab reaches ${label}`).toBeLessThan(20)
        await page.keyboard.press('Tab')
      }
    }
    const enter = () => loading(page, () => page.keyboard.press('Enter'))
    for (const link of [name, 'Options']) await tabTo(link).then(enter)
    await tabTo('Skip to content')
    await page.keyboard.press('Enter')
    await page.keyboard.press('Tab')
    await page.keyboard.type('7')
    await tabTo('maxVersions')
    await page.keyboard.type('1')
    await enter()

    expect(await cells(page, 'Changes')).toEqual([
      ['Time to live', 'never expires', '7 days'],
      ['Max versions', '2', '1'],
    ])
    expect(Object.values(await figures(page))).toEqual(['3 of 10 (30%)', '13 of 20 (65%)'])
    expect(await saved()).toMatchObject({ timeToLive: -1, maxVersions: 2 })
    await tabTo('Apply the change').then(enter)
    expect(await page.getByRole('status').innerText()).toMatch(/^Saved/)
    expect(await saved()).toMatchObject({ timeToLive: days(7), maxVersions: 1 })
  })

  test('turning updates off needs the risk box', async () => {
    const { name, repo, saved } = await aged()
    const page = await open(fixture.store, `tables/${name}/options`)
    expect(await page.getByLabel('I understand').isVisible()).toBe(false)
    await page.getByLabel('Allow updates').uncheck()
    await page.locator('#maxVersionOffset').fill('36')
    await page.getByLabel('Unit of Max version offset').selectOption('hours')
    await press(page, 'Save')
    expect((await refusal(page)).field).toBe('risk')
    expect(await saved()).toMatchObject({ allowUpdate: true, maxVersionOffset: 86_400 })
    await page.getByLabel('I understand').check()
    await press(page, 'Save')
    expect(await saved()).toMatchObject({ allowUpdate: false, maxVersionOffset: 36 * 3600 })
    expect(await codeOf(repo.updateRow({ id: 1 }, { set: { n: 3 } }))).toBe('UPDATE_NOT_ALLOWED')
  })

  test('an unclear or illegal number is refused beside its field, and an old tab undoes nothing', async () => {
    const { name, saved } = await aged({ timeToLive: 1_000_001 })
    const before = await saved()
    const page = await open(fixture.store, `tables/${name}/options`)
    const typed = [
      ['timeToLive', '60'],
      ['timeToLive', '100,000'],
      ['maxVersions', MARKUP],
      ['maxVersionOffset', ''],
    ]
    for (const [field, text] of typed) {
      const input = page.locator(`#${field}`)
      const was = await input.inputValue()
      await input.fill(text)
      await press(page, 'Save')
      expect(await refusal(page)).toMatchObject({ field, text: expect.stringContaining('whole number') })
      expect(await input.inputValue()).toBe(text)
      await input.fill(was)
    }
    await press(page, 'Save')
    expect(await page.getByRole('status').innerText()).toBe('Nothing was changed.')

    await fixture.store.updateTable(name, { maxVersions: 9 })
    await page.getByLabel('Full-row updates').check()
    await press(page, 'Save')
    expect(await page.getByRole('alert').innerText()).toContain('changed meanwhile')
    expect(await saved()).toEqual({ ...before, maxVersions: 9 })
  })

  test('the chart counts by age and marks each cutoff, and a job run tells what it removed', async () => {
    const searchIndexes = { main: { timeToLive: days(3), fields: { n: 'long' } } }
    const { name } = await aged({ timeToLive: days(10), updateFullRow: true, searchIndexes })
    fixture.now = T0 + 2 * DAY
    const page = await open(fixture.store, `tables/${name}/retention`)
    expect(await page.locator('.cutoff text').allTextContents()).toEqual(['Table TTL: 10 days', 'Index main: 3 days'])
    const at = (selector: string, name: string) => page.locator(selector).getAttribute(name).then(Number.parseFloat)
    const [table, index] = [await at('.cutoff.table line', 'x1'), await at('.cutoff.index line', 'x1')]
    // The index's day began at midnight, 16 hours ago.
    expect((10 * index) / table).toBeCloseTo(3 + 16 / 24, 1)
    const oldest = await at('.bar:has-text("9.25 days to 9.5 days: 1 row")', 'x')
    expect((10 * oldest) / table).toBeCloseTo(9.25, 1)
    await page.getByText('Show the figures').click()
    expect((await cells(page, 'Data by age')).map(([, ...counts]) => counts)).toEqual(Array(8).fill(['1', '2']))

    const card = page.getByRole('region', { name: 'Table TTL job', exact: true })
    expect(await figures(card)).toMatchObject({ 'Last run': 'never' })
    expect(await card.getByRole('status').innerText()).toContain('No process seems to be running the jobs')
    await press(page, 'Run now', card)
    expect(await figures(card)).toEqual({ 'Last run': 'just now', 'Next run': 'in 30 seconds' })
    expect(await card.getByRole('status').count()).toBe(0)
    const [[, rows, versions]] = await cells(page, 'Runs of the Table TTL job')
    expect([rows, versions].map((text) => text.split(' ')[0])).toEqual(['2', '4'])
  })

  test('a read-only console offers no change', async () => {
    const { name } = await aged()
    const page = await open(fixture.store, `tables/${name}/options`, { readOnly: true })
    expect(await page.locator('#maxVersions').inputValue()).toBe('2')
    expect(await page.locator('main :is(input, select, button):enabled').count()).toBe(0)
    await press(page, 'Retention')
    expect(await page.getByRole('button', { name: 'Run now', disabled: true }).count()).toBe(2)
  })
})
