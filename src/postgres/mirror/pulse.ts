import { NOW_MS, type Session, statementName } from '../database.js'

/** What a search must know to trust its view of a mirror. */
export interface MirrorPulse {
  readonly serverMs: number
  readonly tableRevision: number
  readonly cutoff: number
  readonly heartbeatAt: number
  readonly oldestQueuedAt: number | undefined
}

/** One cheap statement; `undefined` unless the mirror is serving. */
export async function readPulse(session: Session, id: number): Promise<MirrorPulse | undefined> {
  const { schema } = session
  const text = `
    select ${NOW_MS}, t.revision, m.cutoff, m.heartbeat_at, ${schema}.oldest_queued_at(m.id)
    from ${schema}.mirrors m join ${schema}.tables t on t.id = m.table_id where m.id = $1 and m.phase = 'serving'`
  const [row] = await session.query({ text, name: statementName(text) }, [id])
  return (
    row && {
      serverMs: Number(row[0]),
      tableRevision: Number(row[1]),
      cutoff: Number(row[2]),
      heartbeatAt: Number(row[3]),
      oldestQueuedAt: row[4] ? Number(row[4]) : undefined,
    }
  )
}

/** What a worker asks several times a second. */
export interface MirrorPoll {
  /** Changes whenever a table or the set of mirrors does. */
  readonly signature: string
  /** Each mirror's id, and whether it has work that no other worker holds. */
  readonly mirrors: readonly (readonly [id: number, hasWork: boolean])[]
}

export async function pollMirrors(session: Session): Promise<MirrorPoll> {
  const { schema } = session
  const pending = `${schema}.oldest_queued_at(m.id)`
  const text = `
    select (select concat_ws(' ', count(*), max(id), sum(revision)) from ${schema}.tables), coalesce(json_agg(
      json_build_array(id, leased_until <= ${NOW_MS} and (phase <> 'serving' or ${pending} is not null)) order by id), '[]')
    from ${schema}.mirrors m`
  const [[tables, list] = []] = await session.query({ text, name: statementName(text) })
  const mirrors = JSON.parse(list as string) as MirrorPoll['mirrors']
  return { signature: `${tables} ${mirrors.map(([id]) => id)}`, mirrors }
}
