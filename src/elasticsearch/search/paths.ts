import { type FieldRef, lineage } from '../../model/search/fields.js'
import { fieldName, millisName } from './mapping.js'

/** The engine's name for a field. */
export function pathOf(field: FieldRef): string {
  return lineage(field)
    .map(({ name }) => fieldName(name))
    .join('.')
}

/** The engine's name for the field that aggregations and decays read: for a date, the one in milliseconds. */
export function measuredPathOf(field: FieldRef): string {
  return field.type === 'date'
    ? `${field.parent ? `${pathOf(field.parent)}.` : ''}${millisName(field.name)}`
    : pathOf(field)
}
