import type { Table } from '../../model/table.js'

/** Selects one stream's rows, in a statement whose first two parameters are {@link streamOf}. */
export const IN_STREAM = 'table_id = $1 and stream_id = $2'

export function streamOf({ id, stream }: Table): [number, number] {
  return [id, stream?.id ?? 0]
}
