import { checkSearchLimit } from '../../model/search/limits.js'
import type { FieldSorter, Sorter } from '../../model/search/query.js'
import type { Value } from '../../model/values.js'
import { DISTANCE_TYPES, SORT_MODES, type SorterMessage } from '../wire/messages/search-queries.js'
import type { Decoded } from '../wire/protobuf.js'
import type { ReadQuery } from './to-query.js'
import { choiceOf, fieldOf, orderOf, toOperand } from './values.js'

type WireSorter = Decoded<typeof SorterMessage>

/** A sorter that names nothing to sort by, as PHP sends for a key that it does not know, is passed over. */
export function toSorters(sorters: readonly WireSorter[], readQuery: ReadQuery): Sorter[] {
  checkSearchLimit('sorters', sorters.length, 'The number of sorters')
  return sorters.flatMap((sorter) => toSorter(sorter, readQuery) ?? [])
}

function toSorter(sorter: WireSorter, readQuery: ReadQuery): Sorter | undefined {
  const { fieldSort, geoDistanceSort, scoreSort, pkSort, docSort } = sorter
  const byValue = (sort: NonNullable<typeof fieldSort | typeof geoDistanceSort>): Omit<FieldSorter, 'by'> => ({
    field: fieldOf(sort),
    mode: choiceOf(SORT_MODES, sort.mode, 'sort mode'),
    filter: sort.nestedFilter?.filter && readQuery(sort.nestedFilter.filter),
  })
  if (fieldSort) {
    return {
      by: 'field',
      order: orderOf(fieldSort),
      ...byValue(fieldSort),
      ...toMissing(toOperand(fieldSort.missingValue)),
      missingField: fieldSort.missingField || undefined,
    }
  }
  if (geoDistanceSort) {
    return {
      by: 'distance',
      order: orderOf(geoDistanceSort),
      ...byValue(geoDistanceSort),
      points: geoDistanceSort.points,
      distanceType: choiceOf(DISTANCE_TYPES, geoDistanceSort.distanceType, 'distance type'),
    }
  }
  if (scoreSort) return { by: 'score', order: orderOf(scoreSort) }
  if (pkSort) return { by: 'key', order: orderOf(pkSort) }
  return docSort && { by: 'doc', order: orderOf(docSort) }
}

function toMissing(value: Value | undefined): Pick<FieldSorter, 'missing' | 'missingValue'> {
  if (value === '_first') return { missing: 'first' }
  return value === '_last' ? { missing: 'last' } : { missingValue: value }
}
