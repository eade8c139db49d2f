import { HEAP_MEGABYTES, runCapped } from '../limits/run-capped.js'
import { printTable } from './report.js'
import { newSchema, removeStore, type Servers } from './servers.js'

const GROUP_TIMEOUT_MS = 1_200_000
/** CPU time, since other work on the machine stretches it far less than elapsed time. */
const CPU_CAP_MS = { rows: 3000, search: 3000, faces: 5000, heavy: 30_000 }

/** Uses each stated limit to the full, and goes past it, under caps on the heap and on CPU time. */
export async function limits(servers: Servers): Promise<boolean> {
  const rows: (string | number)[][] = []
  for (const group of ['rows', 'search', 'faces', 'heavy'] as const) {
    const request = { group, postgres: servers.postgres.url, elasticsearch: servers.engine.url, schema: newSchema() }
    const findings = await runCapped(request, GROUP_TIMEOUT_MS).finally(() => removeStore(servers, request.schema))
    for (const { name, limit, code, problems, cpuMs } of findings) {
      const all = [...problems, ...(Math.max(...cpuMs) > CPU_CAP_MS[group] ? ['over the cap on CPU time'] : [])]
      rows.push([name, limit, code ?? '', HEAP_MEGABYTES[group], cpuMs.join(', '), all.join('; ') || 'ok'])
    }
  }
  printTable(['Limit', 'Size', 'Past it', 'Heap cap, MB', 'CPU ms at it, and far past it', 'Result'], rows)
  return rows.every((row) => row.at(-1) === 'ok')
}
