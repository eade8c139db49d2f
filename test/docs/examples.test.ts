import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { checkPages, ROOT } from './check-pages.js'

const block = (...lines: string[]) => ['```ts', ...lines, '```', ''].join('\n')

test('every example in the README and the docs type-checks', () => {
  const docs = readdirSync(join(ROOT, 'docs')).filter((name) => name.endsWith('.md'))
  const pages = ['README.md', ...docs.map((name) => `docs/${name}`)]
  const errors = checkPages(Object.fromEntries(pages.map((page) => [page, readFileSync(join(ROOT, page), 'utf8')])))
  expect(errors.join('\n')).toBe('')
})

test('blocks build on one another, and errors name their page and line', () => {
  const errors = checkPages({
    'sound.md': [
      block("import { col, days } from 'cellstore'", 'export const ttl = days(1)', 'await repo.getRow(key)'),
      block('import {', '  days,', "} from 'cellstore'", 'const longer: number = ttl + days(1)'),
      block('declare const key: string', 'declare function log(text: string): void', 'const ttl = key', 'log(ttl)'),
      '```sh\nnot TypeScript\n```',
    ].join('\n'),
    'wrong-key.md': `# Title\n\n${block('const id = "7"')}\n${block('', "await repo.getRow({ shop: 's1', id })")}`,
    'wrong-import.md': block('', "import { nothing } from 'cellstore'"),
    'other-page.md': block('longer'),
  })
  expect(errors.map((error) => error.split(': ')[0])).toEqual([
    'wrong-key.md:9',
    'wrong-import.md:3',
    'other-page.md:2',
  ])
})
