import type { CliCommand } from '../command.js'
import { parseInteger } from '../flags.js'

export function serviceCommands(program: CliCommand): void {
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
    .option('--no-jobs', 'leave the mirror and the TTL jobs to a worker')
    .examples('serve --port 8800', 'serve --host 0.0.0.0 --keys keys.json --tls-cert cert.pem --tls-key key.pem')
    .load(async () => (await import('../actions/serve.js')).serveEndpoint)
}
