import type { Session } from '../database.js'

/** Something of the user's that is built on a view, such as `view public.sales`, and the column that it uses. */
export interface Dependent {
  readonly object: string
  readonly column: string | undefined
}

const GRANTEE = "case when p.grantee = 0 then 'public' else p.grantee::regrole::text end"
const GRANT_OPTION = "case when p.is_grantable then ' with grant option' end"

/** A view's columns in order; none if there is no such view. */
export async function readColumns(session: Session, view: string): Promise<{ name: string; type: string }[]> {
  const results = await session.query(
    'select attname, format_type(atttypid, null) from pg_attribute where attrelid = to_regclass($1) order by attnum',
    [view],
  )
  return results.map(([name, type]) => ({ name: name as string, type: type as string }))
}

/** What depends on a view, on one of its columns or on its row type. */
export async function readDependents(session: Session, view: string): Promise<Dependent[]> {
  const results = await session.query(
    `select distinct o.type || ' ' || o.identity, a.attname
     from pg_class v join pg_type t on t.oid = v.reltype
       cross join lateral (
         values ('pg_class'::regclass, v.oid), ('pg_type'::regclass, t.oid), ('pg_type'::regclass, t.typarray)
       ) used(class, id)
       join pg_depend d on (d.refclassid, d.refobjid) = (used.class, used.id) and d.deptype = 'n'
       left join pg_rewrite rule on d.classid = 'pg_rewrite'::regclass and rule.oid = d.objid
       left join pg_attribute a on (a.attrelid, a.attnum) = (d.refobjid, d.refobjsubid)
       cross join pg_identify_object(
         case when rule.oid is null then d.classid else 'pg_class'::regclass end, coalesce(rule.ev_class, d.objid), 0) o
     where v.oid = to_regclass($1) and rule.ev_class is distinct from v.oid order by 1, 2`,
    [view],
  )
  return results.map(([object, column]) => ({ object: object as string, column: column ?? undefined }))
}

/** The statements that give a view of this name its present owner, grants and comments, on those of `columns` that it has. */
export async function readSettings(session: Session, view: string, columns: readonly string[]): Promise<string[]> {
  const results = await session.query(
    `with v as (select * from pg_class where oid = to_regclass($1)),
       a as (select a.* from pg_attribute a join v on a.attrelid = v.oid where $2::jsonb ? a.attname::text)
     select format('alter view %s owner to %s', $1, relowner::regrole) from v
     union all select format('grant %s on %s to %s%s', p.privilege_type, $1, ${GRANTEE}, ${GRANT_OPTION})
       from v, aclexplode(relacl) p
     union all select format('grant %s (%I) on %s to %s%s', p.privilege_type, attname, $1, ${GRANTEE}, ${GRANT_OPTION})
       from a, aclexplode(attacl) p
     union all select format('comment on view %s is %L', $1, note)
       from v, obj_description(v.oid, 'pg_class') note where note is not null
     union all select format('comment on column %s.%I is %L', $1, attname, note)
       from a, col_description(attrelid, attnum) note where note is not null`,
    [view, JSON.stringify(columns)],
  )
  return results.map(([statement]) => statement as string)
}

/** Takes every right on a view from all but its owner. */
export async function revokeAll(session: Session, view: string): Promise<void> {
  const [[grantees] = []] = await session.query(
    `select string_agg(distinct ${GRANTEE}, ', ') from pg_class, aclexplode(relacl) p
     where oid = to_regclass($1) and p.grantee <> relowner`,
    [view],
  )
  if (grantees) await session.query(`revoke all on ${view} from ${grantees}`)
}
