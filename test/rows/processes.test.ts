import { fork } from 'node:child_process'
import { once } from 'node:events'
import { expect, onTestFinished, test } from 'vitest'
import { collect, openStore, postgres } from '../support/stores.js'

test.skipIf(!postgres)(
  'several processes lose no increment, have one winner per condition, and do not deadlock',
  async () => {
    const store = await openStore()
    const workers = [1, 2, 3].map((seed) =>
      fork(new URL('worker.ts', import.meta.url), [postgres as string, store.schema, `${seed}`], {
        execArgv: ['--import=tsx'],
      }),
    )
    onTestFinished(() => void workers.map((worker) => worker.kill('SIGKILL')))
    const hear = () => Promise.all(workers.map(async (worker) => (await once(worker, 'message'))[0]))
    await hear()
    for (const worker of workers) worker.send('go')
    const won = (await hear()).flat()

    const total = async (kind: string) =>
      (await collect(store.table('contended').getRange({ prefix: { kind } }))).reduce(
        (sum, { n }) => sum + Number(n),
        0,
      )
    expect(won.sort((a, b) => a - b)).toEqual([...Array(40).keys()])
    expect([await total('counter'), await total('account')]).toEqual([3 * 8 * 40, 0])
  },
)
