import type { Store } from 'cellstore'
import { mentions, messages } from './tables.js'

const mentioned = (text = ''): string[] => [...new Set(text.match(/(?<=@)\w+/g))]

/**
 * Brings `mentions` up to date, from where the last run stopped, and gives the number of changes that it read.
 * A worker would add `follow: true`. A change may come twice after a crash, so each write here is safe to repeat.
 */
export async function deliverMentions(store: Store): Promise<number> {
  const inbox = store.repository(mentions)
  let count = 0
  for await (const change of store.repository(messages).changes({ checkpoint: 'mentions' })) {
    for (const user of mentioned(change.before?.text)) await inbox.deleteRow({ user, ...change.key })
    if (change.kind === 'put') {
      const { author, text } = change.row
      await inbox.putRows(mentioned(text).map((user) => ({ user, ...change.key, author })))
    }
    count++
  }
  return count
}
