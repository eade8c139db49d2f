import type { TableTarget } from '../../model/table.js'

/** What only Tablestore's clients know of a search index. It is kept as JSON in its table's annotations. */
export interface IndexNotes {
  readonly name: string
  /** The schema as it was given, encoded and in base64. It has options that mean nothing to a layout. */
  readonly schema?: string | undefined
  /** The share of its searches that the index with this id answers. */
  readonly diverted?: { readonly indexId: number; readonly percent: number } | undefined
}

export function indexNotesOf(table: TableTarget, name: string): IndexNotes {
  return allNotes(table).find((notes) => notes.name === name) ?? { name }
}

/** Replaces the notes of the indexes that `changed` names, and forgets those of indexes that are gone. */
export function withIndexNotes(table: TableTarget, ...changed: IndexNotes[]): TableTarget {
  const tablestoreSearch = table.searchIndexes.flatMap(
    ({ name }) => [...changed, ...allNotes(table)].find((notes) => notes.name === name) ?? [],
  )
  return { ...table, annotations: { ...table.annotations, tablestoreSearch } }
}

function allNotes({ annotations }: TableTarget): readonly IndexNotes[] {
  return (annotations?.tablestoreSearch ?? []) as IndexNotes[]
}
