/** A line of generated code, and the line of the page that it came from. */
export interface SourceLine {
  code: string
  pageLine: number
}

const BLOCK = /^[ \t]*```(?:ts|typescript)\b.*\n([\s\S]*?)^[ \t]*```/gm
const IMPORT = /^[ \t]*import\s+(type\s+)?([\w\s{},*$]+?)\s*from\s+(['"].+?['"]);?/gm

/**
 * Joins a page's TypeScript blocks into one module. Each block is a scope inside the one before, so it sees earlier
 * names and may declare them again. Imports move to the top, once each.
 */
export function pageModule(markdown: string): SourceLine[] {
  const imports = new Map<string, SourceLine>()
  const body: SourceLine[] = []
  const ends: SourceLine[] = []
  for (const block of markdown.matchAll(BLOCK)) {
    const fenceLine = lineAt(markdown, block.index)
    const source = block[1] ?? ''
    for (const statement of source.matchAll(IMPORT)) {
      const [, type = '', clause = '', from] = statement
      const pageLine = fenceLine + lineAt(source, statement.index)
      for (const binding of bindings(clause)) {
        const code = `import ${type}${binding} from ${from}`
        const identity = code.replace(/\btype\s+/, '')
        // Of two imports of one name, keep the one that brings the value as well as the type.
        if (!imports.has(identity) || code === identity) imports.set(identity, { code, pageLine })
      }
    }
    const lines = source.replace(IMPORT, (statement) => statement.replace(/.+/g, '')).split('\n')
    body.push(
      { code: ';{', pageLine: fenceLine },
      ...lines.map((line, index) => ({ code: legalInScope(line), pageLine: fenceLine + 1 + index })),
    )
    ends.unshift({ code: '}', pageLine: fenceLine + lines.length })
  }
  return [...imports.values(), ...body, ...ends]
}

function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split('\n').length
}

/** `a, { b, c }` becomes `a`, `{ b }` and `{ c }`. */
function bindings(clause: string): string[] {
  const [whole = '', named = ''] = clause.split(/[{}]/)
  const items = (list: string): string[] => list.split(',').flatMap((item) => item.trim() || [])
  return [...items(whole), ...items(named).map((name) => `{ ${name} }`)]
}

/** `export` and `declare` are legal only at the top of a module. */
function legalInScope(line: string): string {
  return line
    .replace(/^\s*export\s+default\s+/, ';void ')
    .replace(/^\s*export\s+/, '')
    .replace(/^\s*declare\s+(?:const|let)\s+([\w$]+)\s*:/, 'let $1!:')
    .replace(/^\s*declare\s+(function\s.*?);?\s*(\/\/.*)?$/, '$1 { throw 0 }')
}
