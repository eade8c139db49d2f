import { createRequire } from 'node:module'

export function packageVersion(): string {
  // By the package's own name, since this file lies one folder deeper once it is built.
  return createRequire(import.meta.url)('cellstore/package.json').version
}
