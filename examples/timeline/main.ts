import { connect } from 'cellstore'
import { deliverMentions } from './mentions.js'
import { mentions, messages } from './tables.js'
import { timeline } from './timeline.js'

const { DATABASE_URL, EXAMPLE_SCHEMA = 'cellstore_examples' } = process.env
const database = DATABASE_URL ? { postgres: DATABASE_URL } : { embedded: 'memory' }
const store = await connect({ ...database, schema: EXAMPLE_SCHEMA })
await store.sync([messages, mentions])

async function showMentions(user: string): Promise<void> {
  const changes = await deliverMentions(store)
  const { rows } = await store.repository(mentions).getPage({ prefix: { user } })
  console.log(`Changes read: ${changes}. @${user} is mentioned by ${rows.map(({ author }) => author).join(' and ')}`)
}

try {
  const room = timeline(store, 'general')
  const seen = await room.post('ada', 'Good morning')
  const question = await room.post('bo', '@ada is the release out?')
  await room.post('cy', '@ada @bo lunch?')

  for await (const { author, text } of room.after(seen)) console.log(`Missed: <${author}> ${text}`)

  const page = await room.newest(2)
  const earlier = await room.newest(2, page.cursor)
  for (const { author, text } of earlier.rows) console.log(`On the second page: <${author}> ${text}`)

  await showMentions('ada')
  await room.retract(question)
  await showMentions('ada')
} finally {
  for (const table of ['messages', 'mentions']) await store.deleteTable(table)
  await store.close()
}
