// Runs a script of this repository on tsc's output, as users run the package. tsx would name every closure as it is
// made, which slows the code under test.
import { spawn, spawnSync } from 'node:child_process'
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'

const [script = '', ...args] = process.argv.slice(2)
mkdirSync('node_modules/.cache', { recursive: true })
const out = mkdtempSync(resolve('node_modules/.cache/compiled-'))
process.on('exit', () => rmSync(out, { recursive: true, force: true }))

const root = process.cwd()
const compilerOptions = { noEmit: false, noCheck: true, declaration: false, rootDir: root, outDir: out }
const include = ['src', 'jobs', dirname(script)].map((folder) => join(root, folder))
writeFileSync(
  join(out, 'tsconfig.json'),
  JSON.stringify({ extends: join(root, 'tsconfig.json'), compilerOptions, include, exclude: [] }),
)
cpSync('package.json', join(out, 'package.json'))
cpSync('migrations', join(out, 'migrations'), { recursive: true })
spawnSync('npx', ['tsc', '-p', out], { stdio: 'inherit' })

const child = spawn(process.execPath, ['--expose-gc', join(out, script.replace(/\.ts$/, '.js')), ...args], {
  stdio: 'inherit',
})
// The child hears Ctrl-C too, and is given the time to clean up.
process.on('SIGINT', () => {})
process.on('SIGTERM', () => child.kill())
child.on('exit', (code) => process.exit(code ?? 1))
