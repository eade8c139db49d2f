import { resolve } from 'node:path'
import { fail } from '../model/errors.js'
import type { ConnectOptions } from '../store/config.js'
import type { Terminal } from './terminal.js'

const DEFAULT_FOLDER = '.cellstore'

/** How to reach the store. It comes from the environment, so that no password shows in a list of processes. */
export function connectOptionsFrom(env: Terminal['env']): ConnectOptions {
  const { DATABASE_URL: postgres, ELASTICSEARCH_URL: url, CELLSTORE_DATA_DIR: folder, CELLSTORE_POOL_SIZE: size } = env
  if (postgres && !/^(postgres(ql)?:\/\/|socket:|\/)/i.test(postgres))
    fail('INVALID_CONFIG', 'DATABASE_URL must be a URL that starts with postgres://.')
  return {
    ...(postgres ? { postgres } : { embedded: resolve(folder || DEFAULT_FOLDER) }),
    elasticsearch: url
      ? { url: url.split(/,(?=https?:)/i), apiKey: env.ELASTICSEARCH_API_KEY || undefined }
      : undefined,
    schema: env.CELLSTORE_SCHEMA || undefined,
    poolSize: size ? Number(size) : undefined,
    migrate: readSwitch(env, 'CELLSTORE_MIGRATE'),
    prepare: readSwitch(env, 'CELLSTORE_PREPARE'),
  }
}

function readSwitch(env: Terminal['env'], name: string): boolean | undefined {
  const value = env[name]?.toLowerCase()
  if (!value) return undefined
  return value === 'true' || (value !== 'false' && fail('INVALID_CONFIG', `${name} must be true or false.`))
}
