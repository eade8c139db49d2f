import { checkArray, checkBoolean, checkInteger, checkName, checkProperties, kindOf } from '../../model/arguments.js'
import { checkCallOptions, MAX_TIMEOUT_MS } from '../../model/call.js'
import { fail } from '../../model/errors.js'
import type { KeyValue } from '../../model/keys.js'

/** A Tablestore instance, and a key for it. */
export interface TablestoreConfig {
  /** Such as `https://shop.cn-hangzhou.ots.aliyuncs.com`. */
  readonly endpoint: string
  readonly instance: string
  readonly accessKeyId: string
  readonly accessKeySecret: string
  /** For a temporary key. */
  readonly securityToken?: string | undefined
}

/** A row, or a change to one, that the other side would not take. */
export interface RefusedRow {
  readonly table: string
  readonly key: Readonly<Record<string, KeyValue>>
  readonly message: string
}

/** What every step of a migration takes. */
export interface MigrationOptions {
  readonly tablestore: TablestoreConfig
  /** Default: for a copy, every table of the instance; for the later steps, every table copied from it. */
  readonly tables?: readonly string[] | undefined
  /** The most requests to Tablestore at once. Default 4. */
  readonly concurrency?: number | undefined
  /** The most rows or changes read in a second. Default: no limit. */
  readonly rowsPerSecond?: number | undefined
  /** How long a request is repeated while a side is throttling or away. Default: ten minutes. */
  readonly patienceMs?: number | undefined
  readonly signal?: AbortSignal | undefined
  /** Default: the store's logger. */
  readonly onWarning?: ((message: string) => void) | undefined
  readonly onRefused?: ((row: RefusedRow) => void) | undefined
}

const COMMON = [
  'tablestore',
  'tables',
  'concurrency',
  'rowsPerSecond',
  'patienceMs',
  'signal',
  'onWarning',
  'onRefused',
]
const RANGES = {
  concurrency: [1, 256],
  rowsPerSecond: [1],
  patienceMs: [0, MAX_TIMEOUT_MS],
  quietMs: [0, MAX_TIMEOUT_MS],
  settleMs: [0, MAX_TIMEOUT_MS],
  limit: [1, 100_000],
} as const
const FLAGS = ['once', 'back', 'force']
/** What can stand in a header. */
const PRINTABLE = /^[!-~]+$/

/** @param own The options that only this step takes. */
export function checkMigrationOptions(options: MigrationOptions, own: readonly string[]): void {
  const given = checkProperties(options, [...COMMON, ...own], "the migration's options")
  checkCallOptions(options)
  checkTablestore(options.tablestore)
  const { tables } = options
  if (tables !== undefined) {
    for (const name of checkArray(tables, 'tables')) checkName(name, 'table')
    if (tables.length === 0) fail('INVALID_ARGUMENT', 'tables is empty. Name at least one, or leave it out for all.')
  }
  for (const [name, value] of Object.entries(given)) {
    if (value === undefined) continue
    const [min, max] = RANGES[name as keyof typeof RANGES] ?? []
    if (min !== undefined) checkInteger(value, name, min, max)
    if (FLAGS.includes(name)) checkBoolean(value, name)
    if (/^on[A-Z]/.test(name) && typeof value !== 'function')
      fail('INVALID_ARGUMENT', `${name} must be a function, not ${kindOf(value)}.`)
  }
}

/** Shows no value in its messages: a secret may have been put in the wrong place. */
function checkTablestore(config: TablestoreConfig): void {
  const names = ['endpoint', 'instance', 'accessKeyId', 'accessKeySecret', 'securityToken']
  const given = checkProperties(config, names, 'tablestore', 'INVALID_CONFIG')
  for (const name of names) {
    const value = given[name]
    if (name === 'securityToken' && value === undefined) continue
    if (typeof value !== 'string' || !PRINTABLE.test(value))
      fail('INVALID_CONFIG', `Tablestore's ${name} must be text that is not empty and has no spaces or line breaks.`)
  }
  const url = URL.parse(config.endpoint)
  if (!url || !/^https?:$/.test(url.protocol) || url.href !== `${url.origin}/`) {
    fail(
      'INVALID_CONFIG',
      "Tablestore's endpoint must be a URL with no path or user, such as https://shop.cn-hangzhou.ots.aliyuncs.com.",
    )
  }
}
