// The servers that the endpoint suite loads, in a process of their own: the endpoint, and a bare one to compare with.
import { once } from 'node:events'
import http from 'node:http'
import type { AddressInfo } from 'node:net'
import { type AccessKey, serve } from '../src/endpoint/index.js'
import { consumed } from '../src/endpoint/rows/capacity.js'
import { GetRowResponse } from '../src/endpoint/wire/messages/rows.js'
import { type ConnectOptions, connect } from '../src/index.js'

export interface Servers {
  readonly endpoint: string
  readonly bare: string
  readonly key: AccessKey
}

const [options] = (await once(process, 'message')) as [ConnectOptions]
const store = await connect(options)
const endpoint = await serve(store)
/** Its one answer is the least that an SDK takes for a PutRow's or a GetRow's. */
const answer = GetRowResponse.encode({ consumed: consumed(0), row: new Uint8Array() })
const bare = http.createServer((request, response) => request.resume().on('end', () => response.end(answer)))
await once(bare.listen(0, '127.0.0.1'), 'listening')

const { port } = bare.address() as AddressInfo
process.send?.({ endpoint: endpoint.url, bare: `http://127.0.0.1:${port}`, key: endpoint.keys[0] } satisfies Servers)
await once(process, 'disconnect')
bare.close()
await endpoint.close()
await store.close()
