import { col, days, defineTable } from 'cellstore'

export const messages = defineTable('messages', {
  // A room's ids rise, and become visible in that order: a client that asks for "after N" misses nothing.
  key: { room: col.string(), id: col.integer().autoIncrement() },
  columns: { author: col.string().required(), text: col.string().required() },
  timeToLive: days(365),
  allowUpdate: false,
  // With old values, a deletion still says whom the message mentioned.
  stream: { retention: days(3), oldValues: true },
})

/** The messages that mention each user, kept up to date from the stream. */
export const mentions = defineTable('mentions', {
  key: { user: col.string(), room: col.string(), id: col.integer() },
  columns: { author: col.string().required() },
  timeToLive: days(365),
  allowUpdate: false,
})
