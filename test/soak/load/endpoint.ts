// A process that serves the Tablestore protocol until it is killed.
import { serve } from '../../../src/endpoint/index.js'
import { connectWhenUp, readSettings, report } from './process.js'

const { postgres, prepare, schema, key, endpointPort } = readSettings()
await serve(await connectWhenUp({ postgres, prepare, schema, jobs: false }), { port: endpointPort, keys: [key] })
report('ready')
