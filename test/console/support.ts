import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { type Browser, chromium, type Locator, type Page } from 'playwright-core'
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest'
import { type ConsoleOptions, serveConsole } from '../../src/console/index.js'
import type { Store } from '../../src/index.js'

/** Breaks out of an element, a quoted attribute and a textarea, wherever it is not escaped. */
export const MARKUP = `"'></textarea><img src=x onerror=alert(1)>&amp;`

/** The last two save the processes and the drawing that no test looks at. */
const FLAGS = ['--disable-quic', '--disable-gpu', '--disable-software-rasterizer', '--disable-site-isolation-trials']

/** The headless build comes first, because it takes less time. */
const PROGRAMS = ['chromium-headless-shell', 'chromium']
const folders = (process.env.PATH ?? '').split(delimiter)
const executablePath =
  process.env.CELLSTORE_TEST_CHROMIUM ||
  PROGRAMS.flatMap((program) => folders.map((folder) => join(folder, program))).find((path) => existsSync(path))

export const noBrowser = !executablePath
if (noBrowser) {
  const rule = '!'.repeat(100)
  const notice = `\n${rule}\n  DID NOT RUN: the console's browser tests\n  IT NEEDS:    chromium on PATH, or a Chrome's path in CELLSTORE_TEST_CHROMIUM\n${rule}\n`
  if (process.env.CI === 'true') throw new Error(`Under CI=true the browser tests must run.${notice}`)
  process.stderr.write(notice)
}

/** One tab for a group of tests. A script error, a blocked resource or a request for injected markup fails the test. */
export function useBrowser() {
  let browser: Browser
  let page: Page
  const problems: string[] = []
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath, args: FLAGS })
    page = await browser.newPage({ viewport: { width: 1000, height: 700 } })
    page.setDefaultTimeout(20_000)
    page.on('pageerror', (error) => problems.push(error.message))
    page.on('console', (message) => /status of (400|422)/.test(message.text()) || problems.push(message.text()))
  })
  afterAll(() => browser?.close())

  return async (store: Store, path: string, options?: ConsoleOptions) => {
    const { url, close } = await serveConsole(store, options)
    onTestFinished(async () => {
      await page.goto('about:blank')
      await close()
      expect(problems.splice(0)).toEqual([])
    })
    await page.goto(url + path)
    return page
  }
}

/** Opens another path of the console that the page shows. */
export async function go(page: Page, path: string) {
  await page.goto((await page.evaluate(() => document.baseURI)) + path)
}

/** Does something that loads a page, and waits for that page. */
export async function loading(page: Page, act: () => Promise<unknown>) {
  await Promise.all([page.waitForEvent('load'), act()])
}

/** Presses the button or link of that name. */
export function press(page: Page, name: string, within: Page | Locator = page) {
  const target = within.getByRole('button', { name, exact: true }).or(within.getByRole('link', { name, exact: true }))
  return loading(page, () => target.click())
}

/** The texts of a table's cells, line by line. */
export function cells(page: Page, label: string) {
  return page
    .getByRole('region', { name: label, exact: true })
    .locator('tbody tr')
    .evaluateAll((rows) => rows.map((row) => [...row.querySelectorAll('td')].map((cell) => cell.textContent.trim())))
}

/** The labelled figures within `scope`. */
export async function figures(scope: Page | Locator) {
  const [names, values] = [await scope.locator('dt').allInnerTexts(), await scope.locator('dd').allInnerTexts()]
  return Object.fromEntries(names.map((name, at) => [name, values[at]]))
}

/** The field that has the focus after a refusal, and the refusal that describes it. */
export async function refusal(page: Page) {
  const field = page.locator('[aria-invalid]:focus')
  const alert = page.locator(`#${await field.getAttribute('aria-describedby')}`).getByRole('alert')
  return {
    field: await field.getAttribute('name'),
    text: await alert.innerText(),
    steps: await alert.getByRole('listitem').allInnerTexts(),
  }
}
