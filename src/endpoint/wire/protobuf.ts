import protobuf from 'protobufjs'
import { fail } from '../../model/errors.js'

/** A 64-bit field: a `Long` once decoded. `Number(x)` rounds it past 2^53, and {@link toBigInt} never does. */
export type Int64 = number | string | protobuf.Long

interface Scalars {
  string: string
  bytes: Uint8Array
  bool: boolean
  /** Enums too, which are the same on the wire. */
  int32: number
  uint32: number
  float: number
  double: number
  int64: Int64
  sint64: Int64
  uint64: Int64
}

/** A message type by name. `shapes` exists only for the compiler. */
export interface MessageRef<Out, In = Out> {
  readonly name: string
  readonly shapes?: { readonly decoded: Out; readonly encodable: In }
}

export interface Message<Out, In = Out> extends MessageRef<Out, In> {
  encode(message: In): Uint8Array
  decode(bytes: Uint8Array): Out
}

/** What decoding gives: a missing optional field is `undefined`, and a missing repeated one is empty. */
export type Decoded<M> = M extends keyof Scalars ? Scalars[M] : M extends MessageRef<infer Out, unknown> ? Out : never
export type Encodable<M> = M extends keyof Scalars ? Scalars[M] : M extends MessageRef<unknown, infer In> ? In : never

type FieldType = keyof Scalars | MessageRef<unknown, unknown>
type Rule = 'required' | 'optional' | 'repeated'

export interface Field<R extends Rule = Rule, T extends FieldType = FieldType> {
  readonly rule: R
  readonly id: number
  readonly type: T
}

type Fields = Record<string, Field>
type Having<F extends Fields, R extends Rule> = { [K in keyof F]: F[K]['rule'] extends R ? K : never }[keyof F]

export type DecodedFields<F extends Fields> = { readonly [K in Having<F, 'required'>]: Decoded<F[K]['type']> } & {
  readonly [K in Having<F, 'optional'>]?: Decoded<F[K]['type']>
} & { readonly [K in Having<F, 'repeated'>]: readonly Decoded<F[K]['type']>[] }

export type EncodableFields<F extends Fields> = { readonly [K in Having<F, 'required'>]: Encodable<F[K]['type']> } & {
  readonly [K in Having<F, 'optional'>]?: Encodable<F[K]['type']>
} & { readonly [K in Having<F, 'repeated'>]?: readonly Encodable<F[K]['type']>[] }

const fieldOf =
  <R extends Rule>(rule: R) =>
  <T extends FieldType>(id: number, type: T): Field<R, T> => ({ rule, id, type })

export const required = fieldOf('required')
export const optional = fieldOf('optional')
export const repeated = fieldOf('repeated')

/** Two bytes can ask for an object, so size alone does not bound the cost of decoding. A field takes two varints. */
const MAX_VARINTS = 250_000

class BoundedReader extends protobuf.BufferReader {
  #left = MAX_VARINTS

  override uint32(): number {
    if (--this.#left < 0) throw new RangeError('too many fields')
    return super.uint32()
  }
}

const root = new protobuf.Root()

/** Defines a proto2 message. Names are unique across all definitions; one that contains itself uses a `MessageRef`. */
export function message<F extends Fields>(name: string, fields: F): Message<DecodedFields<F>, EncodableFields<F>> {
  const type = new protobuf.Type(name)
  for (const [field, { rule, id, type: of }] of Object.entries(fields))
    type.add(new protobuf.Field(field, id, typeof of === 'string' ? of : of.name, rule))
  root.add(type)
  return {
    name,
    encode: (value) => ready(type).encode(value).finish(),
    decode(bytes) {
      ready(type)
      try {
        return type.decode(new BoundedReader(asBuffer(bytes))) as unknown as DecodedFields<F>
      } catch {
        return fail('INVALID_ARGUMENT', 'Parse PBMessage from RawString failed.', { message: name })
      }
    },
  }
}

export function toBigInt(value: Int64): bigint {
  return BigInt(value.toString())
}

/** The same memory, with `Buffer`'s methods. */
export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.isBuffer(bytes) ? bytes : Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength)
}

const prepared = new Set<protobuf.Type>()

/** Takes away the library's defaults, which would make a missing field look like a zero that was sent. */
function ready(type: protobuf.Type): protobuf.Type {
  if (prepared.has(type)) return type
  prepared.add(type)
  root.resolveAll()
  for (const field of type.fieldsArray) {
    if (!field.repeated) Reflect.set(type.ctor.prototype, field.name, undefined)
    if (field.resolvedType instanceof protobuf.Type) ready(field.resolvedType)
  }
  return type
}
