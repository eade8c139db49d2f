import { once } from 'node:events'
import { type AddressInfo, connect, createServer, type Socket } from 'node:net'

/** Traffic that a relay is keeping back. */
export interface Hold {
  /** Resolves once a request has matched. */
  readonly reached: Promise<void>
  /** Lets it through, with whatever followed it. */
  release(): void
  /** Drops its connection instead. */
  cut(): void
}

interface Trap {
  readonly pattern: RegExp
  readonly side: 'request' | 'answer'
  spring(pipe: Pipe): void
}

/** One direction of a connection. */
class Pipe {
  /** Set while traffic is kept back. */
  held: Buffer[] | undefined
  /** Hears of the first chunk that is kept back. */
  onHeld = () => {}
  readonly #to: Socket
  #ended = false

  constructor(to: Socket) {
    this.#to = to
  }

  write(chunk: Buffer) {
    if (!this.held) return void this.#to.write(chunk)
    this.held.push(chunk)
    this.onHeld()
  }

  release() {
    for (const chunk of this.held ?? []) this.#to.write(chunk)
    this.held = undefined
    if (this.#ended) this.#to.end()
  }

  /** The end of the traffic follows whatever is kept back. */
  end() {
    this.#ended = true
    if (!this.held?.length) this.#to.end()
  }

  cut() {
    this.#to.destroy()
  }
}

export type Relay = Awaited<ReturnType<typeof openRelay>>

/**
 * A TCP relay on loopback in front of a test server. Connect to its `url`, and then break the link at a chosen
 * moment. Patterns see plain text, so connect to Postgres with `prepare: false` to match SQL.
 */
export async function openRelay(target: string) {
  const url = new URL(target)
  const [host, port] = [url.hostname, Number(url.port)]
  const sockets = new Set<Socket>()
  const stranded = new WeakSet<Socket>()
  const traps: Trap[] = []
  let state: 'up' | 'down' | 'silent' = 'up'

  const server = createServer({ noDelay: true, allowHalfOpen: true }, (client) => {
    if (state === 'down') return void client.destroy()
    const upstream = connect({ host, port, noDelay: true })
    const carries = () => state !== 'silent' && !stranded.has(client) && !stranded.has(upstream)
    const pipes = { request: new Pipe(upstream), answer: new Pipe(client) }
    for (const [socket, other] of [
      [client, upstream],
      [upstream, client],
    ] as const) {
      sockets.add(socket)
      socket.on('error', () => {})
      socket.on('end', () => carries() && socket.end())
      socket.on('close', () => {
        sockets.delete(socket)
        if (carries()) pipes[other === client ? 'answer' : 'request'].end()
      })
    }
    client.on('data', (chunk) => {
      if (!carries()) return
      const at = traps.findIndex(({ pattern }) => pattern.test(chunk.toString('latin1')))
      const [trap] = at < 0 ? [] : traps.splice(at, 1)
      trap?.spring(pipes[trap.side])
      pipes.request.write(chunk)
    })
    upstream.on('data', (chunk) => carries() && pipes.answer.write(chunk))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  url.host = `127.0.0.1:${(server.address() as AddressInfo).port}`

  const dropAll = () => {
    for (const socket of sockets) socket.destroy()
  }
  const hold = (pattern: RegExp, side: Trap['side']): Hold => {
    let caught: Pipe | undefined
    const reached = new Promise<void>((resolve) => {
      const spring = (pipe: Pipe) => {
        caught = Object.assign(pipe, { held: [], onHeld: resolve })
      }
      traps.push({ pattern, side, spring })
    })
    return { reached, release: () => caught?.release(), cut: () => caught?.cut() }
  }

  return {
    url: url.href,
    /** Keeps back the next request that matches, before the server sees it. */
    hold: (pattern: RegExp) => hold(pattern, 'request'),
    /** Lets the next request that matches through, and keeps back its answer. `reached` waits for that answer. */
    holdAnswer: (pattern: RegExp) => hold(pattern, 'answer'),
    /** Drops every connection, and refuses new ones until `restore`. */
    cut() {
      state = 'down'
      dropAll()
    },
    /** Keeps connections open, new ones too, and carries nothing until `restore`. */
    halfOpen() {
      state = 'silent'
    },
    /** Silences the open connections for good, and tells neither end. New ones work. */
    strand() {
      for (const socket of sockets) stranded.add(socket)
    },
    /** Carries new connections again. Those that lost traffic are dropped. */
    restore() {
      if (state === 'silent') dropAll()
      state = 'up'
    },
    close() {
      dropAll()
      server.close()
    },
  }
}
