import type { CopyResult } from '../../transfer/live/copy.js'
import type { TablePlan } from '../../transfer/live/plan.js'
import type { Difference, VerifiedTable } from '../../transfer/live/verify.js'
import { columns, count, showKey } from '../format.js'

const KINDS = { missing: 'only in Tablestore', extra: 'only here', value: 'the values differ' }

export function describePlan({ table, blocker, carried, leftBehind, notes }: TablePlan): string {
  const rows = [
    ...carried.map((text) => ['  carried', text]),
    ...leftBehind.map((text) => ['  left behind', text]),
    ...notes.map((text) => ['  note', text]),
    ...(blocker ? [['  BLOCKED', blocker.message]] : []),
  ]
  return `${table}\n${columns(rows)}`
}

export function describeCopied(copied: CopyResult['tables'][number]): string {
  const { table, rows, cells, expiredCells, refused, leftBehind } = copied
  const counts = [
    `copied ${count(rows, 'row')} with ${count(cells, 'cell')}`,
    expiredCells > 0 && `${count(expiredCells, 'cell')} had already expired`,
    refused > 0 && `${count(refused, 'row')} refused`,
  ]
  const lines = leftBehind.map((text) => `  left behind  ${text}`)
  return [`${table}: ${counts.filter(Boolean).join('; ')}`, ...lines].join('\n')
}

export function describeVerified(verified: VerifiedTable): string {
  const { table, rows, differentRows, complete, valuesOnly, differences } = verified
  const outcome = differentRows === 0 ? 'no difference' : `${count(differentRows, 'row')} different`
  const how = `${valuesOnly ? ', by newest values' : ''}${complete ? '' : ', and stopped at the limit'}`
  const summary = `${table}: ${outcome} (compared ${count(rows, 'row')}${how})`
  return differences.length > 0 ? `${summary}\n${columns(differences.map(toRow))}` : summary
}

function toRow({ key, column, version, kind }: Difference): string[] {
  return [`  ${showKey(Object.values(key))}`, column ?? '(the row)', String(version ?? ''), KINDS[kind]]
}
