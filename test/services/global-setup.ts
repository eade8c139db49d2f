import type {} from 'vitest'
import type { TestProject } from 'vitest/node'
import { startServices } from './index.js'

declare module 'vitest' {
  export interface ProvidedContext {
    postgres: string | undefined
    elasticsearch: string | undefined
  }
}

export default async function setup(project: TestProject): Promise<() => Promise<void>> {
  const services = await startServices()
  project.provide('postgres', services.postgres)
  project.provide('elasticsearch', services.elasticsearch)
  return async () => {
    await services.stop()
    if (services.notice) console.error(services.notice)
  }
}
