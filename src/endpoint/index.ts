export type { AccessKey, EndpointOptions } from './options.js'
export { type Endpoint, serve } from './server.js'
