import { and, eq, getTableColumns, inArray, type SQL, sql } from 'drizzle-orm'
import { withCatalog } from '../catalog/orm.js'
import { rowCatalog } from '../catalog/tables.js'
import { NOW_MS, quoteLiteral, type Session, statementName } from '../database.js'
import { type Claim, type MirrorPhase, mirrorCatalog, type RecordedError } from './tables.js'

const query = withCatalog((schema) => ({ ...mirrorCatalog(schema), tables: rowCatalog(schema).tables }))

type Columns = ReturnType<typeof mirrorCatalog>['mirrors']

/** One index in the engine, and how far it has come. */
export type Mirror = Columns['$inferSelect'] & {
  /** `null` once the table is deleted. */
  readonly tableName: string | null
  /** False if this catalog is a restored dump, so that the index belongs to the original. */
  readonly atHome: boolean
  /** Postgres's time when it was read. */
  readonly readAt: number
}

export type NewMirror = Pick<Mirror, 'tableId' | 'indexId' | 'name' | 'layout' | 'cutoff' | 'trimmedOn'>

const LIVE: MirrorPhase[] = ['planned', 'building', 'serving']
const now = sql.raw(NOW_MS)

export function isLive({ phase }: Pick<Mirror, 'phase'>): boolean {
  return LIVE.includes(phase)
}

/** Object ids are not dumped, so these two differ in a restored dump and in a database made from a template. */
function home({ schema }: Session): SQL {
  const database = '(select oid from pg_database where datname = current_database())'
  return sql.raw(`(${database} || ':' || ${quoteLiteral(`${schema}.mirrors`)}::regclass::oid)`)
}

/** The mirrors that have these properties, oldest first. */
export function readMirrors(session: Session, only: { id?: number; tableId?: number } = {}): Promise<Mirror[]> {
  return query(session, (orm, { mirrors, tables }) =>
    orm
      .select({
        ...getTableColumns(mirrors),
        tableName: sql<string | null>`${tables.name}`,
        atHome: sql`${mirrors.home} = ${home(session)}`.mapWith(mirrors.copied),
        readAt: sql`${now}`.mapWith(Number),
      })
      .from(mirrors)
      .leftJoin(tables, eq(tables.id, mirrors.tableId))
      .where(
        and(
          only.id === undefined ? undefined : eq(mirrors.id, only.id),
          only.tableId === undefined ? undefined : eq(mirrors.tableId, only.tableId),
        ),
      )
      .orderBy(mirrors.id),
  )
}

export async function readMirror(session: Session, id: number): Promise<Mirror | undefined> {
  return (await readMirrors(session, { id }))[0]
}

/** Lets one transaction at a time add mirrors or end them. */
export async function lockMirrors(session: Session): Promise<void> {
  await session.query('select pg_advisory_xact_lock(hashtextextended($1, 0))', [`mirrors ${session.schema}`])
}

export async function insertMirror(session: Session, mirror: NewMirror): Promise<void> {
  await query(session, (orm, { mirrors }) =>
    orm.insert(mirrors).values({ ...mirror, phase: 'planned', home: home(session) }),
  )
}

/** Moves a mirror on, and says whether it was still in the phase that the caller saw. */
export async function setPhase(session: Session, id: number, from: MirrorPhase, to: MirrorPhase): Promise<boolean> {
  const moved = await query(session, (orm, { mirrors }) =>
    orm
      .update(mirrors)
      .set({ phase: to, leasedUntil: 0, error: null })
      .where(and(eq(mirrors.id, id), eq(mirrors.phase, from)))
      .returning({ id: mirrors.id }),
  )
  return moved.length > 0
}

/** Makes writes feed the table's building and serving mirrors, and no others. Only behind the table's fence. */
export async function updateMirrorIds(session: Session, tableId: number): Promise<void> {
  await query(session, (orm, { mirrors, tables }) => {
    const fed = orm
      .select({ id: mirrors.id })
      .from(mirrors)
      .where(and(eq(mirrors.tableId, tableId), inArray(mirrors.phase, ['building', 'serving'])))
    return orm
      .update(tables)
      .set({ mirrorIds: sql`array${fed}` })
      .where(eq(tables.id, tableId))
  })
}

/** Whether writes still add to the outbox for this mirror. */
export async function isFed(session: Session, { id, tableId }: Mirror): Promise<boolean> {
  const text = `select from ${session.schema}.tables where id = $1 and $2 = any(mirror_ids)`
  return (await session.query(text, [tableId, id])).length > 0
}

export async function deleteMirror(session: Session, id: number): Promise<void> {
  await query(session, (orm, { mirrors }) => orm.delete(mirrors).where(eq(mirrors.id, id)))
}

/** The stretches of the outbox that other batches were working on when the mirror was read. */
export function liveClaims({ claims, readAt }: Mirror): Claim[] {
  return Object.values(claims).filter(({ until }) => until > readAt)
}

export interface ClaimTerms {
  /** Claims these entries alone, in place of the lease on the whole mirror. */
  readonly stretch?: Omit<Claim, 'until'> | undefined
  readonly tokens?: readonly string[]
}

/** Takes the mirror's next number and its lease; `undefined` if it has ended, or given a number, since it was read. */
export async function claimMirror(
  session: Session,
  mirror: Mirror,
  leaseMs: number,
  { stretch, tokens = mirror.tokens }: ClaimTerms,
): Promise<number | undefined> {
  const { id, issued, claims, readAt } = mirror
  const lapsed = Object.entries(claims).flatMap(([number, { until }]) => (until > readAt ? [] : number))
  const claim = stretch ? { [issued + 1]: { ...stretch, until: readAt + leaseMs } } : {}
  const text = `
    update ${session.schema}.mirrors
    set issued = issued + 1, leased_until = ${NOW_MS} + $3, claims = claims - $4::text[] || $5::jsonb, tokens = $6
    where id = $1 and issued = $2 and phase in ('${LIVE.join("', '")}') returning 1`
  const parameters = [id, issued, stretch ? 0 : leaseMs, `{${lapsed}}`, JSON.stringify(claim), JSON.stringify(tokens)]
  return (await session.query({ text, name: statementName(text) }, parameters)).length > 0 ? issued + 1 : undefined
}

/** Gives a batch's lease or claim back, unless it has passed to another worker. */
export async function releaseMirror(session: Session, id: number, issued: number): Promise<void> {
  await session.query(
    `update ${session.schema}.mirrors
     set leased_until = case when issued = $2 then 0 else leased_until end, claims = claims - $2::text where id = $1`,
    [id, issued],
  )
}

export async function recordError(session: Session, id: number, error: RecordedError | null): Promise<void> {
  await query(session, (orm, { mirrors }) => orm.update(mirrors).set({ error }).where(eq(mirrors.id, id)))
}

export async function recordHeartbeat(session: Session, id: number): Promise<void> {
  await query(session, (orm, { mirrors }) => orm.update(mirrors).set({ heartbeatAt: now }).where(eq(mirrors.id, id)))
}

/** Raises the cutoff that searches and drainers obey. */
export async function raiseCutoff(session: Session, id: number, cutoff: number): Promise<void> {
  await query(session, (orm, { mirrors }) =>
    orm
      .update(mirrors)
      .set({ cutoff: sql`greatest(${mirrors.cutoff}, ${cutoff})` })
      .where(eq(mirrors.id, id)),
  )
}

export async function recordTrim(session: Session, id: number, day: number): Promise<void> {
  await query(session, (orm, { mirrors }) => orm.update(mirrors).set({ trimmedOn: day }).where(eq(mirrors.id, id)))
}
