import { type ChildProcess, fork } from 'node:child_process'
import { once } from 'node:events'
import { closeSync, openSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Command, ProcessSettings, Report } from './load/process.js'

const alive = new Set<ChildProcess>()
// A paused child would not notice that its parent has gone.
process.on('exit', () => {
  for (const child of alive) child.kill('SIGKILL')
})

/** A worker or an endpoint, through all its starts. */
export class Child {
  readonly name: string
  /** The calls that the store has answered. */
  answered = 0
  /** The output of each start that ended without being killed. */
  readonly crashes: string[] = []
  /** What it said last, since it was started or commanded. */
  state: 'starting' | 'ready' | 'running' | 'resting' | 'rested' = 'starting'
  readonly #script: string
  readonly #settings: ProcessSettings
  #process: ChildProcess | undefined
  #command: Command | undefined
  #starts = 0

  constructor(script: string, settings: ProcessSettings) {
    this.name = settings.name
    this.#script = script
    this.#settings = settings
    this.start()
  }

  start(): void {
    const name = `${this.name}s${this.#starts++}`
    const logPath = join(this.#settings.folder, `${name}.log`)
    const log = openSync(logPath, 'a')
    const child = fork(this.#script, {
      env: { SOAK_SETTINGS: JSON.stringify({ ...this.#settings, name }) },
      execArgv: [],
      stdio: ['ignore', log, log, 'ipc'],
    })
    closeSync(log)
    alive.add(child)
    this.#process = child
    this.state = 'starting'
    child.on('message', (report: Report) => {
      if (typeof report === 'object') this.answered += report.answered
      else if (child === this.#process) this.state = report
      if (report === 'ready' && this.#command) this.command(this.#command)
    })
    child.on('exit', () => {
      alive.delete(child)
      if (child !== this.#process) return
      this.crashes.push(`${name}: ${readFileSync(logPath, 'utf8').slice(-2000)}`)
      this.start()
    })
  }

  /** Also holds for later starts. */
  command(command: Command): void {
    this.#command = command
    if (this.state === 'starting') return
    this.state = command === 'run' ? 'running' : 'resting'
    this.#process?.send(command, () => {})
  }

  signal(signal: 'SIGSTOP' | 'SIGCONT'): void {
    this.#process?.kill(signal)
  }

  async kill(): Promise<void> {
    const child = this.#process
    this.#process = undefined
    this.state = 'starting'
    if (child?.kill('SIGKILL')) await once(child, 'exit')
  }
}
