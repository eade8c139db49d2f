import type { CliCommand } from '../command.js'
import { parseInteger } from '../flags.js'

export function serviceCommands(program: CliCommand): void {
  program
    .command('worker')
    .summary('run the TTL jobs and the search mirror')
    .description(
      'Runs the TTL jobs and the search mirror until SIGTERM or Ctrl-C, and then finishes the work in hand. It serves /livez, /healthz and Prometheus /metrics. Any number may run at once.',
    )
    .option('--port <number>', 'the port for health and metrics; 0 takes any free one (default: 9464)', parseInteger)
    .option('--host <address>', 'the address to listen on', '127.0.0.1')
    .examples('worker', 'worker --host 0.0.0.0 --port 9464')
    .load(async () => (await import('../actions/worker.js')).runWorker)

  program
    .command('serve')
    .summary("serve Tablestore's SDKs")
    .description(
      "Serves the store to Tablestore's SDKs until it is stopped. The key comes from CELLSTORE_ACCESS_KEY_ID and CELLSTORE_ACCESS_KEY_SECRET, or several from --keys. With neither, one is made and printed.",
    )
    .option('--port <number>', 'the port; 0 takes any free one', parseInteger, 8800)
    .option('--host <address>', 'the address to listen on', '127.0.0.1')
    .option('--keys <file>', 'a JSON array of { accessKeyId, accessKeySecret, readOnly }')
    .option('--instance <name>', 'the one instance name to accept (default: any)')
    .option('--tls-cert <file>', 'serve HTTPS with this certificate chain, in PEM')
    .option('--tls-key <file>', "the certificate's private key, in PEM")
    .option('--max-tables <number>', 'the tables and secondary indexes that clients may have', parseInteger)
    .option('--max-requests <number>', 'the requests in progress past which the answer is OTSServerBusy', parseInteger)
    .option('--metrics-port <number>', 'also serve health and metrics, as worker does', parseInteger)
    .option('--metrics-host <address>', 'the address for those', '127.0.0.1')
    .option('--no-jobs', 'leave the mirror and the TTL jobs to a worker')
    .examples('serve --port 8800', 'serve --host 0.0.0.0 --keys keys.json --tls-cert cert.pem --tls-key key.pem')
    .load(async () => (await import('../actions/serve.js')).serveEndpoint)

  program
    .command('console')
    .summary('serve the web console')
    .description('Serves the web console on this machine until it is stopped, and prints the link to it.')
    .option('--port <number>', 'the port; 0 takes any free one', parseInteger, 0)
    .option('--read-only', 'let it change nothing')
    .examples('console --port 8801', 'console --read-only')
    .load(async () => (await import('../actions/console.js')).runConsole)
}
