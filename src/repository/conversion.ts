import { kindOf } from '../model/arguments.js'
import type { DeclaredColumn } from '../model/schema.js'
import { typeOf, type Value, type ValueType } from '../model/values.js'

/** What a conversion gives for something that does not fit, with what it expected or what is wrong. */
export class Misfit {
  readonly reason: string

  constructor(reason: string) {
    this.reason = reason
  }
}

/** Both directions between a column's values in TypeScript and in storage. */
export interface Conversion extends Omit<DeclaredColumn, 'name'> {
  readonly oneOf?: readonly string[]
  write(input: unknown): unknown | Misfit
  read(stored: Value): unknown | Misfit
}

export function expected(what: string, input: unknown): Misfit {
  return new Misfit(`expected ${what}, not ${kindOf(input)}`)
}

export function storedAs(type: ValueType, stored: Value): Misfit {
  return new Misfit(`it has type ${typeOf(stored)}, not ${type}`)
}
