// npm run bench -- [suite ...] [--only REGEX] [--seconds 1] [--rounds 3] [--scale 1]
import { readdirSync } from 'node:fs'
import { cpus, totalmem } from 'node:os'
import { parseArgs } from 'node:util'
import { startServices } from '../test/services/index.js'
import { Bench, type Suite } from './harness.js'

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    only: { type: 'string', default: '' },
    seconds: { type: 'string', default: '1' },
    rounds: { type: 'string', default: '3' },
    scale: { type: 'string', default: '1' },
  },
})
const known = readdirSync(new URL('suites', import.meta.url)).map((file) => file.replace(/\.\w+$/, ''))
const unknown = positionals.find((name) => !known.includes(name))
if (unknown) throw new Error(`There is no suite '${unknown}'. The suites are: ${known.join(', ')}.`)

const services = await startServices()
const { postgres, elasticsearch } = services
if (!postgres) throw new Error(`The benchmark needs a Postgres server.${services.notice}`)
const settings = {
  postgres,
  elasticsearch,
  only: new RegExp(values.only, 'i'),
  seconds: Number(values.seconds),
  rounds: Number(values.rounds),
  scale: Number(values.scale),
}

console.log(
  `${cpus().length} cores (${cpus()[0]?.model}), ${Math.round(totalmem() / 2 ** 30)} GB, Node ${process.version}`,
)
try {
  for (const name of positionals.length > 0 ? positionals : known) {
    const { default: suite } = (await import(`./suites/${name}.js`)) as { default: Suite }
    const bench = new Bench(settings)
    console.log(`\n### ${name}\n\n| Work | Measured | Ratio | Target |\n|---|---|---|---|`)
    await suite(bench).finally(() => bench.close())
  }
} finally {
  await services.stop()
}
if (services.notice) console.log(services.notice)
