import { resolve } from 'node:path'
import { checkClientConfig } from '../elasticsearch/client-config.js'
import { fail, hasCode } from '../model/errors.js'
import { type ConnectOptions, checkConfig } from '../store/config.js'
import type { Terminal } from './terminal.js'

const DEFAULT_FOLDER = '.cellstore'

/** What each variable sets. An empty one counts as unset. */
const VARIABLES: Readonly<Record<string, (text: string, env: Terminal['env']) => ConnectOptions>> = {
  CELLSTORE_DATA_DIR: (folder) => ({ embedded: resolve(folder) }),
  DATABASE_URL: (postgres) => ({ postgres, embedded: undefined }),
  ELASTICSEARCH_URL: (urls, env) => ({
    elasticsearch: { url: urls.split(/,(?=https?:)/i), apiKey: env.ELASTICSEARCH_API_KEY || undefined },
  }),
  CELLSTORE_SCHEMA: (schema) => ({ schema }),
  CELLSTORE_POOL_SIZE: (size) => ({ poolSize: Number(size) }),
  CELLSTORE_MIGRATE: (text) => ({ migrate: toSwitch(text) }),
  CELLSTORE_PREPARE: (text) => ({ prepare: toSwitch(text) }),
}

/** How to reach the store. It comes from the environment, so that no password shows in a list of processes. */
export function connectOptionsFrom(env: Terminal['env']): ConnectOptions {
  const options: ConnectOptions = { embedded: resolve(DEFAULT_FOLDER) }
  for (const [name, read] of Object.entries(VARIABLES)) {
    const text = env[name]
    if (!text) continue
    // Checked one at a time, so that a refusal can name the variable.
    try {
      const { elasticsearch } = checkConfig(Object.assign(options, read(text, env)))
      if (elasticsearch) checkClientConfig(elasticsearch)
    } catch (error) {
      if (!hasCode(error, 'INVALID_CONFIG')) throw error
      fail(error.code, `${name} is wrong: ${error.message}`)
    }
  }
  return options
}

function toSwitch(text: string): boolean {
  return /^true$/i.test(text) || (!/^false$/i.test(text) && fail('INVALID_CONFIG', 'It must be true or false.'))
}
