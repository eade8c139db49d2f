import { styleText } from 'node:util'
import { CellstoreError } from 'cellstore'

type Style = Parameters<typeof styleText>[0]

const colours = process.stdout.isTTY && process.stdout.hasColors()
const paint = (style: Style, text: string): string => (colours ? styleText(style, text) : text)

let steps = 0

export function heading(text: string): void {
  console.log(`\n${paint(['bold', 'cyan'], `${++steps}. ${text}`)}`)
}

export function say(text: string): void {
  for (const line of text.match(/\S.{0,95}(?=\s|$)/g) ?? []) console.log(`   ${line}`)
}

/** Shows a call as its user would write it. */
export function code(text: string): void {
  console.log(paint('dim', `   > ${text}`))
}

export function table(rows: readonly Record<string, string | number | undefined>[]): void {
  const names = Object.keys(rows[0] ?? {})
  const widthOf = (name: string): number => Math.max(name.length, ...rows.map((row) => String(row[name] ?? '-').length))
  const isNumeric = (name: string): boolean => rows.every((row) => /^[\d,.-]+$/.test(String(row[name] ?? '-')))
  const line = (text: (name: string) => string): string =>
    `     ${names.map((name) => text(name)[isNumeric(name) ? 'padStart' : 'padEnd'](widthOf(name))).join('   ')}`.trimEnd()
  console.log(
    paint(
      'bold',
      line((name) => name),
    ),
  )
  for (const row of rows) console.log(line((name) => String(row[name] ?? '-')))
}

/** Shows the refusal of a call that the rules forbid. If the call succeeds, the demo fails. */
export async function refusal(call: Promise<unknown>): Promise<void> {
  const error = await call.then(
    () => new Error('The call should have been refused.'),
    (thrown) => thrown,
  )
  if (!(error instanceof CellstoreError)) throw error
  console.log(paint('yellow', `   refused: ${error.code}`))
  say(error.message)
}

export function time(ms: number): string {
  return new Date(ms).toISOString().slice(0, 16).replace('T', ' ')
}
