// npm run soak -- [faults] [planted] [restore] [sustained] [limits] [options]; see docs/faults.md.
import { mkdtempSync, rmSync } from 'node:fs'
import { cpus, tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { parseArgs } from 'node:util'
import { NotInstalledError } from '../services/conda.js'
import { startLocalOpenSearch, startLocalPostgres } from '../services/index.js'
import { limits } from './limits.js'
import { PLANTS, type Plant, plantIn } from './plants.js'
import { printResult, printTable, tally } from './report.js'
import { restore } from './restore.js'
import { isOwn, type Server, type Servers } from './servers.js'
import { type SoakSettings, soak } from './soak.js'
import { sustained } from './sustained.js'

const FULL = {
  faults: 252,
  operations: 1_000_000,
  rounds: 12,
  workers: 3,
  endpoints: 2,
  callers: 300,
  longestFaultMs: 14_000,
}
const SHORT = { faults: 20, operations: 8000, rounds: 1, workers: 2, endpoints: 1, callers: 24, longestFaultMs: 1000 }

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    seed: { type: 'string', default: '1' },
    short: { type: 'boolean', default: false },
    faults: { type: 'string' },
    operations: { type: 'string' },
    rounds: { type: 'string' },
    only: { type: 'string', default: '' },
    postgres: { type: 'string' },
    'fallback-postgres': { type: 'string' },
    elasticsearch: { type: 'string' },
  },
})
const only = new RegExp(values.only, 'i')
const tree = fileURLToPath(new URL('../..', import.meta.url))

function count(name: 'faults' | 'operations' | 'rounds'): number {
  const value = Number(values[name] ?? (values.short ? SHORT : FULL)[name])
  if (!Number.isSafeInteger(value) || value < 1) throw new Error(`--${name} must be a whole number above 0.`)
  return value
}

function common(servers: Servers): Omit<SoakSettings, keyof typeof FULL> {
  const folder = mkdtempSync(join(tmpdir(), 'cellstore-soak-'))
  return { ...servers, tree, folder, only, seed: values.seed, patienceMs: 180_000, progress: console.log }
}

function fallBack(error: unknown): Server {
  const url = values['fallback-postgres']
  if (url && error instanceof NotInstalledError) return { url }
  throw error
}

/** Some mistakes show only if a fault strikes at the right moment, so longer runs follow one that finds nothing. */
async function hunt(plant: Plant, servers: Servers): Promise<(string | number)[]> {
  const sizes = { ...SHORT, tree: plantIn(tree, plant), only: plant.faults, patienceMs: 30_000, progress() {} }
  for (let run = 1; ; run++) {
    const settings = { ...common(servers), ...sizes, faults: 3 * run, operations: 4000 * run }
    const kinds = (await soak(settings)).violations.map(({ kind }) => kind)
    rmSync(settings.folder, { recursive: true })
    const found = kinds.includes(plant.expected)
    const counts = tally(kinds).map(([kind, count]) => `${kind} ${count}`)
    console.log(`${plant.name}: ${counts.join(', ') || 'nothing yet'}`)
    if (found || run === 5) return [plant.name, found ? 'yes' : 'NO', run, counts.join(', ')]
  }
}

/** Each part says whether it passed. */
const PARTS: Record<string, (servers: Servers) => Promise<boolean>> = {
  async faults(servers) {
    const settings = { ...common(servers), ...(values.short ? SHORT : FULL), ...counts }
    const result = await soak(settings)
    printResult(result)
    if (result.violations.length > 0) console.log(`\nThe history and the logs are in ${settings.folder}`)
    else rmSync(settings.folder, { recursive: true })
    return result.violations.length === 0
  },

  async planted(servers) {
    const rows: (string | number)[][] = []
    for (const plant of PLANTS.filter(({ name }) => only.test(name))) rows.push(await hunt(plant, servers))
    printTable(['Planted fault', 'Found', 'Runs', 'Violations'], rows)
    return rows.length > 0 && rows.every(([, found]) => found === 'yes')
  },

  restore,
  sustained,
  limits,
}

const unknown = positionals.find((name) => !Object.hasOwn(PARTS, name))
if (unknown) throw new Error(`There is no part '${unknown}'. The parts are: ${Object.keys(PARTS).join(', ')}.`)
const counts = { faults: count('faults'), operations: count('operations'), rounds: count('rounds') }
// Exit handlers end the children, and the servers end with this process.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1))

const [postgres, engine] = await Promise.all([
  values.postgres ? { url: values.postgres } : startLocalPostgres().catch(fallBack),
  values.elasticsearch ? { url: values.elasticsearch } : startLocalOpenSearch(),
])
console.log(`${cpus().length} cores (${cpus()[0]?.model}), Node ${process.version}, seed ${values.seed}`)
let passed = true
for (const name of positionals.length > 0 ? positionals : Object.keys(PARTS)) {
  console.log(`\n### ${name}\n`)
  if (!(await PARTS[name]?.({ postgres, engine }))) passed = false
}
await Promise.all([postgres, engine].filter(isOwn).map((server) => server.destroy()))
console.log(passed ? '\nPassed.' : '\nFAILED.')
process.exit(passed ? 0 : 1)
