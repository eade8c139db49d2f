// A process that runs the jobs until the table TTL job has run, closes its store, and prints the timers that are left.
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises'
import { connect } from '../../src/index.js'

const { now, ...options } = JSON.parse(process.argv[2] as string)
const store = await connect({ ...options, clock: () => now })
while (!(await store.describeJobs())[0].lastRun) await sleep(100)
await store.close()
await nextTurn()
const timers = process.getActiveResourcesInfo().filter((kind) => kind === 'Timeout' || kind === 'Immediate')
console.log(JSON.stringify(timers))
