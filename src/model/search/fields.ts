// biome-ignore lint/style/noRestrictedImports: isIP only reads text, and does no I/O
import { isIP } from 'node:net'
import { kindOf, quote } from '../arguments.js'
import { fail } from '../errors.js'
import type { Value } from '../values.js'
import { checkText } from './checks.js'
import { NANOS_PER_MILLI, toEpochNanos } from './dates.js'
import { EXPECTED, type GeoPoint, type Scalar, toGeoPoint, toScalar } from './field-values.js'
import type { FieldType, SearchField, SearchLayout } from './layout.js'

/** A value to compare a field with. A date field takes a `Date`, ISO 8601, or any of its own formats. */
export type Operand = Value | Date | GeoPoint

/** A field that a request names, found in the layout. */
export interface FieldRef extends SearchField {
  /** As a request names it, such as `items.sku`. */
  readonly path: string
  readonly parent: FieldRef | undefined
  /** The nearest nested field above it. */
  readonly nestedIn: FieldRef | undefined
  /** For a flattened field: the path within its JSON, or '' for anywhere in it. */
  readonly property: string
}

export const TEXTUAL: readonly FieldType[] = ['keyword', 'fuzzyKeyword', 'text', 'flattened']
export const NUMERIC: readonly FieldType[] = ['long', 'double']
/** The types whose values are whole and have an order. */
export const ORDERED: readonly FieldType[] = ['keyword', 'long', 'double', 'boolean', 'date', 'ip']

const MAX_NAMES_SHOWN = 30
const refsByLayout = new WeakMap<SearchLayout, ReadonlyMap<string, FieldRef>>()

/** Looks a request's fields up in a layout, and checks its values against them. */
export class FieldScope {
  readonly layout: SearchLayout
  /** Tablestore's way: strings and numbers stand in for each other, and any query on terms suits any field. */
  readonly lenient: boolean
  readonly #refs: ReadonlyMap<string, FieldRef>

  constructor(layout: SearchLayout, lenient: boolean) {
    this.layout = layout
    this.lenient = lenient
    this.#refs = refsByLayout.get(layout) ?? new Map(refsOf(layout.fields, undefined).map((ref) => [ref.path, ref]))
    refsByLayout.set(layout, this.#refs)
  }

  /** A field of one of `types`. `use` says what for, as in "a range"; it is also the error's `details.use`. */
  field(path: unknown, use: string, types?: readonly FieldType[]): FieldRef {
    const name = checkText(path, `The field of ${use}`)
    const ref = this.#refs.get(name) ?? this.#withinFlattened(name) ?? this.#refuseUnknown(name, use)
    if (!types || types.includes(ref.type)) return ref
    return fail(
      'INVALID_QUERY',
      `Field ${quote(name)} has type ${ref.type}, but ${use} needs one of: ${types.join(', ')}.`,
      {
        reason: 'type',
        field: name,
        use,
        type: ref.type,
        allowed: types,
      },
    )
  }

  /** A field that a query may test. */
  indexed(path: unknown, use: string, types?: readonly FieldType[]): FieldRef {
    const ref = this.field(path, use, types)
    return ref.index ? ref : refuseDisabled(ref, use, 'index')
  }

  /** A field that can be sorted by and aggregated. */
  sortable(path: unknown, use: string, types: readonly FieldType[]): FieldRef {
    const ref = this.field(path, use, types)
    return ref.sortable ? ref : refuseDisabled(ref, use, 'sortable')
  }

  /** `input` as the field holds its values. */
  value(field: FieldRef, input: unknown): Scalar {
    const scalar = toScalar(field, input, this.lenient) ?? (field.type === 'date' ? toInstant(input) : undefined)
    if (scalar !== undefined) return scalar
    const expected = TEXTUAL.includes(field.type) ? 'a well-formed string' : EXPECTED[field.type]
    const found = input instanceof Date && field.type === 'date' ? 'an invalid Date' : kindOf(input)
    return fail(
      'INVALID_QUERY',
      `Invalid value for field ${quote(field.path)}: expected ${expected}, and got ${found}.`,
      {
        reason: 'value',
        field: field.path,
      },
    )
  }

  /** As {@link value}, but an IP field also takes a block such as `10.0.0.0/8`. */
  term(field: FieldRef, input: unknown): Scalar {
    const block = field.type === 'ip' && typeof input === 'string' ? /^([^/%]+)\/(\d{1,3})$/.exec(input) : null
    const bits = block ? { 4: 32, 6: 128 }[isIP(block[1] as string)] : undefined
    return bits && Number(block?.[2]) <= bits ? (input as string) : this.value(field, input)
  }

  #withinFlattened(path: string): FieldRef | undefined {
    for (const ref of this.#refs.values()) {
      if (ref.type === 'flattened' && path.startsWith(`${ref.path}.`)) {
        return { ...ref, path, property: path.slice(ref.path.length + 1) }
      }
    }
    return undefined
  }

  #refuseUnknown(name: string, use: string): never {
    const names = [...this.#refs.keys()]
    const known = names.slice(0, MAX_NAMES_SHOWN).join(', ') + (names.length > MAX_NAMES_SHOWN ? ', ...' : '')
    return fail(
      'INVALID_QUERY',
      `The search index has no field ${quote(name)}, which ${use} names. It has: ${known}.`,
      {
        reason: 'unknown',
        field: name.slice(0, 1024),
        use,
      },
    )
  }
}

export function checkPoint(input: unknown, what: string): GeoPoint {
  return toGeoPoint(input) ?? fail('INVALID_QUERY', `${what} must be ${EXPECTED.geoPoint}.`)
}

export function refuseDisabled({ path }: FieldRef, use: string, option: string): never {
  return fail('INVALID_QUERY', `Field ${quote(path)} is declared with ${option}: false, which rules out ${use}.`, {
    reason: option,
    field: path,
    use,
  })
}

/** Whether `inner` is `outer` or lies within it. `undefined` stands for the row itself. */
export function liesWithin(inner: FieldRef | undefined, outer: FieldRef | undefined): boolean {
  return inner === outer || (inner !== undefined && liesWithin(inner.nestedIn, outer))
}

/** The field's ancestors from the top down, and then itself. */
export function lineage(field: FieldRef): FieldRef[] {
  return field.parent ? [...lineage(field.parent), field] : [field]
}

function toInstant(input: unknown): bigint | undefined {
  if (typeof input === 'string') return toEpochNanos(['iso'], input)
  return input instanceof Date && !Number.isNaN(input.getTime()) ? BigInt(input.getTime()) * NANOS_PER_MILLI : undefined
}

function refsOf(fields: readonly SearchField[], parent: FieldRef | undefined): FieldRef[] {
  return fields.flatMap((field) => {
    const path = parent ? `${parent.path}.${field.name}` : field.name
    const ref = {
      ...field,
      path,
      parent,
      nestedIn: parent?.type === 'nested' ? parent : parent?.nestedIn,
      property: '',
    }
    return [ref, ...refsOf(field.fields ?? [], ref)]
  })
}
