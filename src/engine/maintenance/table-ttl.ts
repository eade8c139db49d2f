import { hasCode } from '../../model/errors.js'
import type { EngineContext } from '../context.js'
import { observeSweep } from '../telemetry/background.js'
import { isSweepDue, type SweepSlice, sweepSlice } from './table-sweep.js'

/** How often in a row a slice may meet a writer before the table is left to the next run. */
const ATTEMPTS = 5

const NOTHING: SweepSlice = { rows: 0, expiredVersions: 0, surplusVersions: 0, state: 'done' }

/** Sweeps one slice of a table, if it is due and still there. */
export async function sweepIfDue(context: EngineContext, name: string): Promise<SweepSlice> {
  for (let attempt = 1; ; attempt++) {
    try {
      return (await isSweepDue(context, name))
        ? await observeSweep(name, () => sweepSlice(context, name, attempt > 1))
        : NOTHING
    } catch (error) {
      if (hasCode(error, 'TABLE_NOT_FOUND')) return NOTHING
      if (!hasCode(error, 'TRANSACTION_CONFLICT') || attempt === ATTEMPTS) throw error
    }
  }
}
