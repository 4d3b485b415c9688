// Follows pg_depend from the changed columns to everything that must be dropped and made again.
// An object of a kind that is not known here is refused, so nothing is dropped unnoticed.
import type { Query } from '../request.js';
import type { Column } from './columns.js';
import type { Kind } from './definitions.js';

export interface Dependent {
  classOid: number;
  oid: number;
  /** Postgres itself carries over a `check` and whatever is `kept`. Null is an unknown kind. */
  kind: Kind | 'check' | 'kept' | null;
  /** Such as "view public.totals". */
  description: string;
  /** It belongs to an extension or has a security label, and making it again would lose that. */
  isTied: boolean;
}

interface Edge extends Dependent {
  /** What it depends on, as a place in the query's list of objects, from 1. */
  source: number;
}

const PG_CLASS = 1259;

/** Lists the objects that $1 to $3 identify, and their internal parts, such as a view's row type. */
export const WITH_PARTS = `
WITH RECURSIVE part (source, classid, objid, objsubid) AS (
  SELECT source::integer, classid, objid, objsubid
  FROM unnest($1::oid[], $2::oid[], $3::integer[]) WITH ORDINALITY AS given (classid, objid, objsubid, source)
  UNION
  SELECT source, d.classid, d.objid, 0 FROM part
  JOIN pg_depend d ON (refclassid, refobjid) = (part.classid, part.objid)
  WHERE deptype = 'i' AND part.objsubid = 0
)`;

const DEPENDENTS = `${WITH_PARTS}, edge AS (
  -- An internal part stands for its owner: a view's rule for the view, a key's index for the key.
  SELECT DISTINCT source, coalesce(owner.refclassid, d.classid) AS classid,
    coalesce(owner.refobjid, d.objid) AS objid, coalesce(owner.refobjsubid, d.objsubid) AS objsubid
  FROM part
  JOIN pg_depend d ON (d.refclassid, d.refobjid) = (part.classid, part.objid) AND d.deptype <> 'i'
  LEFT JOIN pg_depend owner
    ON (owner.classid, owner.objid, owner.objsubid, owner.deptype) = (d.classid, d.objid, 0, 'i')
  WHERE part.objsubid IN (0, d.refobjsubid)
    -- pg_depend does not record that a view reads a whole row, as to_jsonb(orders) does.
    OR d.classid = 'pg_rewrite'::regclass
      AND (SELECT ev_action::text LIKE '%:varattno 0 %' FROM pg_rewrite WHERE oid = d.objid)
)
SELECT source, classid AS "classOid", objid AS oid,
  pg_describe_object(classid, objid, objsubid) AS description,
  CASE classid::regclass::text
    WHEN 'pg_class' THEN (SELECT CASE
        WHEN relkind = 'S' OR relnamespace = 'pg_toast'::regnamespace THEN 'kept'
        WHEN relkind IN ('i', 'I') THEN 'index' WHEN relkind IN ('v', 'm') THEN 'view' END
      FROM pg_class WHERE oid = objid)
    WHEN 'pg_constraint' THEN (SELECT CASE
        WHEN contype IN ('p', 'u', 'x') THEN 'key' WHEN contype = 'f' THEN 'foreignKey'
        WHEN contype = 'c' AND conrelid <> 0 THEN 'check' WHEN contype = 'n' THEN 'notNull' END
      FROM pg_constraint WHERE oid = objid)
    WHEN 'pg_attrdef' THEN (SELECT CASE
        WHEN relkind = 'v' THEN 'viewDefault'
        WHEN (adrelid, adnum) = (($2::oid[])[source], ($3::integer[])[source]) THEN 'kept' END
      FROM pg_attrdef d JOIN pg_class c ON c.oid = adrelid WHERE d.oid = objid)
    WHEN 'pg_trigger' THEN 'trigger'
    WHEN 'pg_rewrite' THEN 'rule'
    WHEN 'pg_policy' THEN 'policy'
    WHEN 'pg_statistic_ext' THEN 'statistics'
    WHEN 'pg_publication_rel' THEN 'publication'
  END AS kind,
  EXISTS (SELECT FROM pg_depend d
    WHERE (d.classid, d.objid) = (edge.classid, edge.objid) AND deptype IN ('e', 'x'))
  OR EXISTS (SELECT FROM pg_seclabel WHERE (classoid, objoid) = (classid, objid)) AS "isTied"
FROM edge ORDER BY description`;

/** What depends on these columns, directly or not. Each comes after all that it depends on. */
export async function dependentsOf(query: Query, columns: Column[]): Promise<Dependent[]> {
  const found = new Map<string, Dependent>();
  const needs = new Map<Dependent, Dependent[]>();
  let level: Dependent[] = [];
  let addresses = [
    columns.map(() => PG_CLASS),
    columns.map((column) => column.tableOid),
    columns.map((column) => column.number),
  ];
  while (addresses[0].length > 0) {
    const next: Dependent[] = [];
    for (const edge of await query<Edge>(DEPENDENTS, addresses)) {
      // A view is reached by its columns too, and must be rebuilt only once.
      const id = edge.kind ? `${edge.classOid}.${edge.oid}` : edge.description;
      if (!found.has(id)) {
        found.set(id, edge);
        needs.set(edge, []);
        if (isRebuilt(edge)) next.push(edge);
      }
      const source = level[edge.source - 1];
      if (source) needs.get(found.get(id)!)!.push(source);
    }
    level = next;
    addresses = addressesOf(level);
  }
  return inOrder(needs);
}

export function isRebuilt({ kind }: Dependent): boolean {
  return kind !== null && kind !== 'check' && kind !== 'kept';
}

/** The parameters of `WITH_PARTS`. */
export function addressesOf(objects: Dependent[]): number[][] {
  return [objects.map((it) => it.classOid), objects.map((it) => it.oid), objects.map(() => 0)];
}

function inOrder(needs: Map<Dependent, Dependent[]>): Dependent[] {
  const seen = new Set<Dependent>();
  const ordered: Dependent[] = [];
  function visit(object: Dependent): void {
    if (seen.has(object)) return;
    seen.add(object);
    needs.get(object)!.forEach(visit);
    ordered.push(object);
  }
  const all = [...needs.keys()];
  // A primary key would make a NOT NULL constraint under a name of its own choice.
  all.filter(({ kind }) => kind === 'notNull').forEach(visit);
  // A partitioned index serves a foreign key only once it has all its partitions.
  all.filter(({ kind }) => kind === 'index' || kind === 'key').forEach(visit);
  all.forEach(visit);
  return ordered;
}
