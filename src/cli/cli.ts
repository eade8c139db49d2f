import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { abortedError, type CallOptions, MAX_TIMEOUT_MS } from '../model/call.js'
import { CellstoreError, fail } from '../model/errors.js'
import type { Logger } from '../model/logger.js'
import type { ConnectOptions } from '../store/config.js'
import type { Store } from '../store/store.js'
import { printable, toJson } from './format.js'
import { type ReportProgress, withProgress } from './progress.js'
import type { Terminal } from './terminal.js'

/** The flags that every command takes, and `--yes`. */
export interface SharedFlags {
  readonly json?: boolean
  /** Seconds. */
  readonly timeout?: number
  readonly yes?: boolean
}

const LOG_LEVELS = ['debug', 'info', 'warn', 'error', 'silent']

/** What a command works with: the store, its output, and the person at the terminal. */
export class Cli {
  readonly terminal: Terminal
  readonly json: boolean
  /** For every call to the store: it ends on Ctrl-C, and at `--timeout` if one is given. */
  readonly call: CallOptions
  /** As {@link call}, for one that reads a whole table: it has no time limit but `--timeout`. */
  readonly longCall: CallOptions
  /** Whether the reader has gone, as `head` does once it has enough. The work and its exit code still count. */
  outputClosed = false
  readonly #yes: boolean
  #store: Promise<Store> | undefined

  constructor(terminal: Terminal, { json = false, timeout, yes = false }: SharedFlags) {
    this.terminal = terminal
    this.json = json
    this.call = { signal: terminal.signal, timeoutMs: timeout === undefined ? undefined : timeout * 1000 }
    this.longCall = { ...this.call, timeoutMs: this.call.timeoutMs ?? MAX_TIMEOUT_MS }
    this.#yes = yes
  }

  /** Opens the store, once, with no background work unless `options` ask for it. It is closed after the command. */
  store(options: ConnectOptions = {}): Promise<Store> {
    this.#store ??= this.#connect(options)
    return this.#store
  }

  /** A logger of JSON lines, for a command that runs until it is stopped. */
  async serviceLogger(): Promise<Logger> {
    const level = this.terminal.env.CELLSTORE_LOG_LEVEL || 'info'
    if (!LOG_LEVELS.includes(level))
      fail('INVALID_CONFIG', `CELLSTORE_LOG_LEVEL must be one of ${LOG_LEVELS.join(', ')}.`)
    const { pino } = await import('pino')
    const formatters = { level: (label: string) => ({ level: label }) }
    return pino<never>({ level, formatters, timestamp: pino.stdTimeFunctions.isoTime }, this.terminal.stderr)
  }

  /** Prints a result: `data` as one line of JSON under `--json`, and otherwise `text`. */
  print(data: unknown, text: string | (() => string)): Promise<void> {
    return this.write(this.json ? toJson(data) : typeof text === 'string' ? text : text())
  }

  /** Prints lines as they are, but for what a terminal would act on, and waits until the reader has taken them. */
  write(lines: string): Promise<void> {
    return new Promise((resolve, reject) => {
      this.terminal.stdout.write(`${printable(lines)}\n`, (error?: NodeJS.ErrnoException | null) => {
        this.outputClosed ||= error?.code === 'EPIPE'
        if (!error || this.outputClosed) resolve()
        else reject(new CellstoreError('INVALID_FILE', `Cannot write the output: ${error.message}.`))
      })
    })
  }

  /** Tells the person something that is no part of the result. */
  note(text: string): void {
    this.terminal.stderr.write(`${printable(text)}\n`)
  }

  /** Shows `warning`, and returns only with consent: `--yes`, or an answer at the terminal. */
  async confirm(warning: string): Promise<void> {
    const { stdin, stderr, signal } = this.terminal
    this.note(warning)
    if (this.#yes) return
    if (!stdin.isTTY || !stderr.isTTY)
      fail('CONSENT_REQUIRED', 'Nothing was changed: there is no terminal to ask at. To go ahead, add --yes.')
    stderr.write('Go ahead? [y/N] ')
    // The terminal's own line editing is enough, and leaves Ctrl-C a signal.
    const lines = createInterface({ input: stdin, signal })
    const { value: answer = '' } = await lines[Symbol.asyncIterator]().next()
    lines.close()
    if (signal.aborted) throw abortedError(signal)
    if (!/^y(es)?$/i.test(answer.trim())) fail('CONSENT_REQUIRED', 'Nothing was changed.')
  }

  /** Runs long work under a progress bar, which only a terminal gets. */
  progress<T>(label: string, work: (report: ReportProgress) => Promise<T>): Promise<T> {
    return withProgress(this.terminal.stderr, label, work)
  }

  /** Resolves on SIGINT or SIGTERM. */
  async stopped(): Promise<void> {
    const { signal } = this.terminal
    // A process with nothing else to wait for must not end by itself.
    const alive = setInterval(() => {}, MAX_TIMEOUT_MS)
    if (!signal.aborted) await once(signal, 'abort')
    clearInterval(alive)
  }

  async close(): Promise<void> {
    await (await this.#store?.catch(() => undefined))?.close()
  }

  async #connect(options: ConnectOptions): Promise<Store> {
    const { connectOptionsFrom } = await import('./settings.js')
    const settings = connectOptionsFrom(this.terminal.env)
    if (settings.embedded)
      this.note(`DATABASE_URL is not set, so this uses the embedded store in ${settings.embedded}.`)
    const tell = (_fields: unknown, message: string): void => this.note(message)
    const logger: Logger = { debug() {}, info() {}, warn: tell, error: tell }
    const { connect } = await import('../store/connect.js')
    return connect({ ...settings, jobs: false, logger, timeoutMs: this.call.timeoutMs, ...options })
  }
}
