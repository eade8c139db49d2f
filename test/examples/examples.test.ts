import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { afterAll, describe, expect, test } from 'vitest'
import { dropEngineIndexes, elasticsearch } from '../support/search.js'
import { dropSchemas, postgres, uniqueName } from '../support/stores.js'

const schemas: string[] = []

/** Runs an npm script, and gives the lines that it prints. */
async function npm(...args: string[]) {
  const schema = uniqueName('test')
  schemas.push(schema)
  const env = { ...process.env, DATABASE_URL: postgres, ELASTICSEARCH_URL: elasticsearch, EXAMPLE_SCHEMA: schema }
  const { stdout } = await promisify(execFile)('npm', ['--silent', ...args], { env })
  return stdout.split('\n').filter(Boolean)
}

const run = (example: string) => npm('run', 'example', `examples/${example}/main.ts`)

afterAll(async () => {
  for (const schema of schemas) await Promise.all([dropEngineIndexes(schema), postgres && dropSchemas(schema)])
})

describe.concurrent('the examples', () => {
  test('type-check', async () => {
    expect(await npm('exec', '--no', '--', 'tsc', '-p', 'examples/tsconfig.json')).toEqual([])
  })

  test.skipIf(!postgres || !elasticsearch)('orders', async () => {
    expect(await run('orders')).toEqual([
      'Placed a second time: false',
      'Shipped after a refund: false',
      'Order 1: paid, then shipped',
      'Found order 2 of Bo: Gift wrap, please',
      'Found order 1 of Ada: A gift: no invoice',
      'Of those: 1 paid, 1 shipped',
      'Revenue of books: 29.99 from 1',
      'Revenue of tea: 20.00 from 2',
    ])
  })

  test('timeline', async () => {
    expect(await run('timeline')).toEqual([
      'Missed: <bo> @ada is the release out?',
      'Missed: <cy> @ada @bo lunch?',
      'On the second page: <ada> Good morning',
      'Changes read: 3. @ada is mentioned by bo and cy',
      'Changes read: 1. @ada is mentioned by cy',
    ])
  })

  test('tablestore-sdk', async () => {
    expect(await run('tablestore-sdk')).toEqual([
      'Received 3 products',
      'Taking 3 cups: 7 left',
      'Taking 3 pots: not enough',
      'In stock: cup 7',
      'In stock: pot 2',
      'In stock: tray 5',
      'Cups, newest first, through the typed API: 7, 10',
    ])
  })
})
