#!/usr/bin/env node
import { constants } from 'node:os'
import { run } from './program.js'

const stop = new AbortController()
for (const name of ['SIGINT', 'SIGTERM'] as const) {
  // The first signal lets work in flight finish. A second ends the process at once.
  process.on(name, () => (stop.signal.aborted ? process.exit(128 + constants.signals[name]) : stop.abort(name)))
}
stop.signal.addEventListener('abort', () => {
  if (process.stderr.isTTY)
    setTimeout(() => console.error('Finishing. Press Ctrl-C again to quit at once.'), 1000).unref()
})
// A write's own callback hears of a closed pipe, as in `cellstore scan | head`.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {})

const { stdout, stderr, env } = process
process.exitCode = await run(process.argv.slice(2), {
  get stdin() {
    return process.stdin
  },
  stdout,
  stderr,
  env,
  signal: stop.signal,
})
