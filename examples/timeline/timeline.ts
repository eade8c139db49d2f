import type { Store } from 'cellstore'
import { messages } from './tables.js'

export function timeline(store: Store, room: string) {
  const repo = store.repository(messages)
  return {
    post: async (author: string, text: string) => (await repo.putRow({ room, author, text })).id,

    retract: (id: number) => repo.deleteRow({ room, id }),

    /** What a client has missed since the last message that it saw. */
    after: (id: number) => repo.getRange({ prefix: { room }, gt: { id } }),

    /** The newest messages. Pass the page's `cursor` to scroll back. */
    newest: (limit: number, cursor?: string) => repo.getPage({ prefix: { room }, reverse: true, limit, cursor }),
  }
}
