type LogMethod = (fields: Record<string, unknown>, message: string) => void

/** Where background work reports. A pino logger fits as it is. No row value or credential is ever logged. */
export interface Logger {
  readonly debug: LogMethod
  readonly info: LogMethod
  readonly warn: LogMethod
  readonly error: LogMethod
}
