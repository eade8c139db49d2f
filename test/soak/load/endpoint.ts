// A process that serves the Tablestore protocol until it is killed.
import { serve } from '../../../src/endpoint/index.js'
import { connectWhenUp, readSettings, report } from './process.js'

const { postgres, schema, key, endpointPort } = readSettings()
await serve(await connectWhenUp({ postgres, schema, jobs: false }), { port: endpointPort, keys: [key] })
report('ready')
