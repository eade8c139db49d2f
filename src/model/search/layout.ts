/** What a search index indexes, and how. Plain JSON: it is stored in the catalog and compared to detect a change. */
export interface SearchLayout {
  readonly fields: readonly { readonly name: string; readonly type: string }[]
}
