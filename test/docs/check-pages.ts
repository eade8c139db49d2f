import { spawnSync } from 'node:child_process'
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { pageModule } from './page-module.js'

export const ROOT: string = fileURLToPath(new URL('../..', import.meta.url))

/** Type-checks the examples of each page (name to Markdown), and returns the errors as `page:line: message`. */
export function checkPages(pages: Record<string, string>): string[] {
  const modules = Object.entries(pages).map(([page, markdown]) => ({ page, lines: pageModule(markdown) }))
  // Inside the checkout, so that examples can import its dependencies.
  const cache = join(ROOT, 'node_modules/.cache')
  mkdirSync(cache, { recursive: true })
  const folder = mkdtempSync(join(cache, 'cellstore-docs-'))
  try {
    const files = modules.map(({ lines }, index) => {
      const file = join(folder, `page-${index}.mts`)
      writeFileSync(file, lines.map(({ code }) => code).join('\n'))
      return file
    })
    const config = {
      extends: join(ROOT, 'tsconfig.test.json'),
      include: [join(ROOT, 'src/**/*.d.ts')],
      files: [join(ROOT, 'test/docs/prelude.d.ts'), ...files],
    }
    writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify(config))
    const tsc = join(ROOT, 'node_modules/typescript/bin/tsc')
    const { status, stdout, stderr } = spawnSync(process.execPath, [tsc, '--project', folder, '--pretty', 'false'], {
      cwd: ROOT,
      encoding: 'utf8',
    })
    if (status === 0) return []
    return (stdout.trim() || `tsc failed: ${stderr}`).split(/\n(?=\S)/).map((error) =>
      error.replace(/^\S*page-(\d+)\.mts\((\d+),\d+\)/, (_match, index: string, line: string) => {
        const module = modules[Number(index)]
        return `${module?.page}:${module?.lines[Number(line) - 1]?.pageLine}`
      }),
    )
  } finally {
    rmSync(folder, { recursive: true })
  }
}
