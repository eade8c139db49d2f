import { readFileSync } from 'node:fs'
import { PassThrough } from 'node:stream'
import type { Command } from 'commander'
import { expect, test, vi } from 'vitest'
import { EXIT } from '../../src/cli/exit.js'
import { createProgram } from '../../src/cli/program.js'
import { withProgress } from '../../src/cli/progress.js'
import { start } from './support.js'

const page = readFileSync(new URL('../../docs/cli.md', import.meta.url), 'utf8')
const operations = readFileSync(new URL('../../docs/operations.md', import.meta.url), 'utf8')
/** These have pages of their own. */
const ELSEWHERE = ['import', 'export', 'copy', 'follow', 'cutover', 'verify']

function leaves(command: Command, path: string[] = []): { path: string[]; command: Command }[] {
  return command.commands.length === 0
    ? [{ path, command }]
    : command.commands.flatMap((child) => leaves(child, [...path, child.name()]))
}

const program = () =>
  createProgram({ terminal: { stdout: new PassThrough(), stderr: new PassThrough() }, exitCode: 0 } as never)

/** Parses a line as the shell and then the program would, and runs nothing. */
async function parse(line: string) {
  const words = [...line.replace(/ [#|>].*/, '').matchAll(/'([^']*)'|(\S+)/g)].map(([, quoted, bare]) => quoted ?? bare)
  const parser = program()
  for (const { command } of leaves(parser)) command.action(() => {})
  await parser.parseAsync(words, { from: 'user' }).catch((error) => {
    if (error.exitCode !== 0) throw new Error(`${line}: ${error.message}`)
  })
}

test('every command has help with examples, and each example is a line that it takes', async () => {
  for (const { path } of leaves(program())) {
    const { code, stdout } = await start([...path, '--help'], {}).done
    const examples = [...stdout.matchAll(/^ {2}cellstore (.*)$/gm)].map(([, line]) => line)
    expect([code, examples.length > 0], path.join(' ')).toEqual([0, true])
    for (const line of examples) await parse(line)
  }
})

test('the reference has every command, flag and exit code, and only lines that parse', async () => {
  for (const { path, command } of leaves(program())) {
    expect(page).toContain(`\`${path.join(' ')}`)
    if (!ELSEWHERE.includes(path[0]))
      for (const { long, hidden } of command.options) if (!hidden) expect(page).toContain(long)
  }
  for (const code of Object.values(EXIT)) expect(page).toMatch(new RegExp(`^\\| ${code} `, 'm'))
  const scripts = (page + operations).match(/```sh\n[^`]*```/g)?.join('\n') ?? ''
  const lines = [...scripts.matchAll(/^(?:npx )?cellstore (.*)$/gm)].map(([, line]) => line)
  expect(lines.length).toBeGreaterThan(10)
  for (const line of lines) await parse(line)
})

test("--version before a command is cellstore's own", async () => {
  const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'))
  expect(await start('--version', {}).done).toMatchObject({ code: 0, stdout: `${version}\n` })
  expect(await start('', {}).done).toMatchObject({ code: 2, stderr: expect.stringContaining('Usage:') })
})

test('long work draws a bar on a terminal only, and takes it away', async () => {
  const [terminal, pipe] = [true, false].map((isTTY) => {
    const stream = Object.assign(new PassThrough(), { isTTY, columns: 80, text: '' })
    return stream.on('data', (chunk) => Object.assign(stream, { text: stream.text + chunk }))
  })
  const work = async (report) => {
    report(500, 2000)
    await vi.waitFor(() => expect(terminal.text).toMatch(/Copying {2}\[=+-+\] 25% {2}500 of 2,000/), {
      timeout: 30_000,
    })
  }
  await Promise.all([terminal, pipe].map((stream) => withProgress(stream, 'Copying', work)))
  expect(pipe.text).toBe('')
  expect(terminal.text.endsWith('\x1b[2K')).toBe(true)
})
