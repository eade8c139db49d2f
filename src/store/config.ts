import type pg from 'pg'
import type { ElasticsearchOptions } from '../elasticsearch/client-config.js'
import { checkBoolean, checkInteger, checkProperties, definedProperties, isRecord, kindOf } from '../model/arguments.js'
import { MAX_TIMEOUT_MS } from '../model/call.js'
import { fail } from '../model/errors.js'
import type { Logger } from '../model/logger.js'

/** What {@link connect} takes. It needs exactly one of `postgres` and `embedded`. */
export interface ConnectOptions {
  /** A Postgres URL, or a `pg.Pool` that stays yours to end. */
  readonly postgres?: string | pg.Pool | undefined
  /** A folder for a store that runs inside this process and is locked against others, or `'memory'`. */
  readonly embedded?: string | undefined
  /** The search engine's URL, or its URL with credentials and TLS settings. Without it, everything but search works. */
  readonly elasticsearch?: string | ElasticsearchOptions | undefined
  /** The Postgres schema that holds the store. Default `cellstore`. */
  readonly schema?: string | undefined
  /** The time in milliseconds, for tests. Default: Postgres's clock. */
  readonly clock?: (() => number) | undefined
  /** `false` only checks that the schema is up to date, which needs no DDL rights. */
  readonly migrate?: boolean | undefined
  /** On Citus: spreads the store's tables, present and future, over the workers. The store remembers it. */
  readonly distribute?: boolean | undefined
  /** `false` runs no mirror and no scheduled job in this process. */
  readonly jobs?: boolean | undefined
  /** The time limit of a call that sets none. Default 30,000. */
  readonly timeoutMs?: number | undefined
  /** How many connections to open for a `postgres` URL. Default 10. */
  readonly poolSize?: number | undefined
  /** Whether to use prepared statements. Default: yes, unless a pooler such as PgBouncer stands before Postgres. */
  readonly prepare?: boolean | undefined
  /** Where background work reports. Default: warnings and errors go to `console`. */
  readonly logger?: Logger | undefined
}

const DEFAULTS = {
  schema: 'cellstore',
  migrate: true,
  distribute: false,
  jobs: true,
  timeoutMs: 30_000,
  poolSize: 10,
}

export type Config = Omit<ConnectOptions, keyof typeof DEFAULTS | 'logger'> &
  typeof DEFAULTS & { readonly logger: Logger }

/** Lower case, because pg-boss does not quote it; short enough for the `_jobs` and `_report` schemas beside it. */
const SCHEMA_NAME = /^(?!pg_|public$)[a-z_][a-z0-9_]{0,44}(?<!_jobs|_report)$/

const CONSOLE: Logger = {
  debug() {},
  info() {},
  warn: (fields, message) => console.warn(`cellstore: ${message}`, fields),
  error: (fields, message) => console.error(`cellstore: ${message}`, fields),
}

export function checkConfig(options: ConnectOptions): Config {
  const known = ['postgres', 'embedded', 'elasticsearch', 'clock', 'logger', 'prepare', ...Object.keys(DEFAULTS)]
  const given = definedProperties(checkProperties(options, known, "connect's options", 'INVALID_CONFIG'))
  const config: Config = { ...DEFAULTS, logger: CONSOLE, ...given }
  const { postgres, embedded, schema, clock, logger } = config
  const refuse = (message: string): never => fail('INVALID_CONFIG', message)

  if ((postgres === undefined) === (embedded === undefined)) {
    refuse(
      "Give connect exactly one of 'postgres' (a URL or a pg.Pool) and 'embedded' (a folder or 'memory'). Is a variable unset?",
    )
  }
  if (embedded !== undefined && (typeof embedded !== 'string' || embedded === ''))
    refuse("'embedded' must be a folder or 'memory'.")
  const isPool = isRecord(postgres) && 'totalCount' in postgres
  if (
    postgres !== undefined &&
    !isPool &&
    !(typeof postgres === 'string' && /^(postgres(ql)?:\/\/|socket:|\/)/i.test(postgres))
  ) {
    refuse("'postgres' must be a URL that starts with postgres://, or a pg.Pool.")
  }
  if (typeof schema !== 'string' || !SCHEMA_NAME.test(schema)) {
    refuse(
      "'schema' must be up to 45 lower-case letters, digits and underscores. It cannot be public, start with a digit or pg_, or end in _jobs or _report.",
    )
  }
  if (clock !== undefined && typeof clock !== 'function') refuse(`'clock' must be a function, not ${kindOf(clock)}.`)
  if (Object.keys(CONSOLE).some((level) => typeof logger?.[level as keyof Logger] !== 'function')) {
    refuse("'logger' must have debug, info, warn and error methods.")
  }
  for (const flag of ['migrate', 'distribute', 'jobs', 'prepare'] as const)
    checkBoolean(config[flag] ?? true, flag, 'INVALID_CONFIG')
  checkInteger(config.timeoutMs, 'timeoutMs', 1, MAX_TIMEOUT_MS, 'INVALID_CONFIG')
  checkInteger(config.poolSize, 'poolSize', 1, 1000, 'INVALID_CONFIG')
  return config
}
