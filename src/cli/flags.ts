import { InvalidArgumentError, Option } from 'commander'
import { MAX_TIMEOUT_MS } from '../model/call.js'
import { SECONDS_PER_DAY } from '../model/retention.js'

const UNIT_SECONDS: Readonly<Record<string, number>> = { '': 1, s: 1, m: 60, h: 3600, d: SECONDS_PER_DAY }

export function tableOption(): Option {
  return new Option('-t, --table <name>', 'the table').makeOptionMandatory()
}

/** Lets `cli.confirm` go ahead without asking. */
export function yesOption(): Option {
  return new Option('-y, --yes', 'go ahead without asking')
}

export function parseInteger(text: string): number {
  if (/^-?\d+$/.test(text) && Number.isSafeInteger(Number(text))) return Number(text)
  throw new InvalidArgumentError('Give a whole number.')
}

/** Seconds, or a whole number of minutes, hours or days. */
export function parseSeconds(text: string): number {
  const [, amount, unit = ''] = /^(\d+|-1$)([smhd]?)$/.exec(text) ?? []
  if (amount) return parseInteger(amount) * (UNIT_SECONDS[unit] as number)
  throw new InvalidArgumentError('Give seconds, or a whole number with a unit, as in 30d, 12h or 5m.')
}

export function parseTimeout(text: string): number {
  const seconds = parseSeconds(text)
  if (seconds > 0 && seconds * 1000 <= MAX_TIMEOUT_MS) return seconds
  throw new InvalidArgumentError('Give a time from one second to 24 days.')
}

export function parseBoolean(text: string): boolean {
  if (/^(true|false)$/i.test(text)) return text.toLowerCase() === 'true'
  throw new InvalidArgumentError('Give true or false.')
}

/** Names parted by commas. A flag that is repeated adds to them. */
export function parseList(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, ...text.split(',').map((item) => item.trim())]
}
