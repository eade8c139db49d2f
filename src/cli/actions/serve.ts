import { type AccessKey, type EndpointOptions, serve } from '../../endpoint/index.js'
import { checkEndpointOptions } from '../../endpoint/options.js'
import { checkArray } from '../../model/arguments.js'
import { fail } from '../../model/errors.js'
import type { Cli } from '../cli.js'
import { readBytes, readJsonFile } from '../input.js'
import type { Monitor } from '../monitor.js'

interface ServeFlags extends Pick<EndpointOptions, 'port' | 'host' | 'instance' | 'maxTables' | 'maxRequests'> {
  readonly keys?: string
  readonly tlsCert?: string
  readonly tlsKey?: string
  readonly jobs: boolean
  readonly metricsPort?: number
  readonly metricsHost: string
}

export async function serveEndpoint(cli: Cli, flags: ServeFlags): Promise<void> {
  const { port, host, instance, maxTables, maxRequests, jobs } = flags
  const keys = await readKeys(cli, flags.keys)
  const options = { port, host, instance, maxTables, maxRequests, keys, tls: await readTls(flags) }
  checkEndpointOptions(options)
  const logger = await cli.serviceLogger()
  const store = await cli.store({ jobs, logger })
  const endpoint = await serve(store, options)
  let monitor: Monitor | undefined
  try {
    if (flags.metricsPort !== undefined) {
      const { startMonitor } = await import('../monitor.js')
      monitor = await startMonitor(store, flags.metricsHost, flags.metricsPort, false)
      logger.info({ url: monitor.url }, 'Serving health and metrics.')
    }
    // A key that the operator gave is never printed.
    const made = keys ? undefined : endpoint.keys[0]
    const { url } = endpoint
    await cli.print(
      { url, port: endpoint.port, accessKeyId: made?.accessKeyId, accessKeySecret: made?.accessKeySecret },
      `Serving Tablestore's protocol at ${url}${made ? howToConnect(url, made, instance) : ''}`,
    )
    await cli.stopped()
    logger.info({ signal: cli.terminal.signal.reason }, 'Finishing the requests in progress.')
  } finally {
    await Promise.all([monitor?.close(), endpoint.close()])
  }
}

async function readKeys({ terminal }: Cli, path: string | undefined): Promise<AccessKey[] | undefined> {
  const { CELLSTORE_ACCESS_KEY_ID: accessKeyId, CELLSTORE_ACCESS_KEY_SECRET: accessKeySecret } = terminal.env
  if (!accessKeyId !== !accessKeySecret)
    fail('INVALID_CONFIG', 'Set both CELLSTORE_ACCESS_KEY_ID and CELLSTORE_ACCESS_KEY_SECRET, or neither.')
  const own = accessKeyId && accessKeySecret ? [{ accessKeyId, accessKeySecret }] : undefined
  if (path === undefined) return own
  const listed = checkArray(await readJsonFile(path), 'The content of the --keys file', 'INVALID_CONFIG')
  return [...(own ?? []), ...(listed as AccessKey[])]
}

async function readTls({ tlsCert, tlsKey }: ServeFlags): Promise<EndpointOptions['tls']> {
  if (tlsCert === undefined && tlsKey === undefined) return undefined
  if (tlsCert === undefined || tlsKey === undefined) fail('INVALID_CONFIG', 'Give both --tls-cert and --tls-key.')
  return { cert: await readBytes(tlsCert), key: await readBytes(tlsKey) }
}

function howToConnect(url: string, { accessKeyId, accessKeySecret }: AccessKey, instance = 'local'): string {
  return `

No key was given, so this one was made. To keep it for the next run:

  export CELLSTORE_ACCESS_KEY_ID=${accessKeyId}
  export CELLSTORE_ACCESS_KEY_SECRET=${accessKeySecret}

Connect with any Tablestore SDK. In Node.js:

  const client = new TableStore.Client({
    endpoint: '${url}',
    instancename: '${instance}',
    accessKeyId: '${accessKeyId}',
    secretAccessKey: '${accessKeySecret}',
  })
`
}
