// For each kind of object, a query in which Postgres prints how to drop it and make it again.
import { setOwner } from './owner.js';
import { VIEW, VIEW_DEFAULT } from './view-definitions.js';

/** A row of one of the queries, which take a list of OIDs. */
export interface Definition {
  oid: number;
  /** Null if it is dropped along with another object. */
  drop: string | null;
  /** Nulls stand for statements that this object does not need. */
  create: (string | null)[];
  /** The tables that these statements lock. */
  tables: number[];
  /** Why it cannot be made again. */
  obstacle?: string | null;
  /** Only for a view: a statement that changes nothing, but takes the view's lock. */
  lock?: string;
  /** Only for a materialized view: the statement that fills it. */
  refresh?: string | null;
}

/** For indexes, or keys that have one. A partition's index is made separately, to keep its name. */
function indexes(address: 'indexrelid' | 'k.oid'): string {
  return `
SELECT ${address} AS oid, ARRAY[indrelid] AS tables,
  CASE WHEN relispartition THEN NULL
    WHEN k.oid IS NULL THEN format('DROP INDEX %s', index)
    ELSE format('ALTER TABLE %s DROP CONSTRAINT %I', owner, conname) END AS drop,
  ARRAY[
    'SET LOCAL default_tablespace = ' || quote_ident(spcname),
    CASE WHEN k.oid IS NULL THEN pg_get_indexdef(index)
      ELSE format('ALTER TABLE ONLY %s ADD CONSTRAINT %I %s', owner, conname, pg_get_constraintdef(k.oid)) END,
    CASE WHEN spcname IS NOT NULL THEN 'SET LOCAL default_tablespace = ''''' END,
    CASE WHEN contype IN ('p', 'u') THEN
      'ALTER INDEX ' || index || ' SET (' || array_to_string(reloptions, ', ') || ')' END,
    (SELECT format('ALTER INDEX %s ATTACH PARTITION %s', inhparent::regclass, index)
     FROM pg_inherits WHERE inhrelid = index),
    CASE WHEN indisclustered THEN format('ALTER TABLE %s CLUSTER ON %I', owner, relname) END,
    CASE WHEN indisreplident THEN
      format('ALTER TABLE ONLY %s REPLICA IDENTITY USING INDEX %I', owner, relname) END
  ] || ARRAY(
    SELECT format('ALTER INDEX %s ALTER COLUMN %s SET STATISTICS %s', index, attnum, attstattarget)
    FROM pg_attribute WHERE attrelid = index AND attstattarget >= 0) AS create,
  CASE WHEN NOT indisvalid THEN 'is invalid. Drop or finish it'
    ELSE (SELECT min(format('names the operator class %I. Drop it, and make it again afterwards', opcname))
      FROM pg_opclass WHERE oid = ANY (indclass) AND NOT opcdefault
        AND opcintype::regtype::text IN ('smallint', 'integer', 'uuid'))
  END AS obstacle
FROM pg_index
CROSS JOIN LATERAL (SELECT indexrelid::regclass AS index, indrelid::regclass AS owner) AS names
JOIN pg_class c ON c.oid = indexrelid
LEFT JOIN pg_tablespace s ON s.oid = reltablespace
LEFT JOIN pg_constraint k ON conindid = indexrelid AND contype IN ('p', 'u', 'x')
WHERE ${address} = ANY ($1)`;
}

/** If a partition's foreign key has its own name, it is made first. The parent's key then adopts it. */
const FOREIGN_KEY = `
SELECT k.oid, ARRAY[conrelid, confrelid] AS tables,
  CASE WHEN conparentid = 0 THEN
    format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname) END AS drop,
  ARRAY(
    WITH RECURSIVE copy (oid, name, depth, is_named) AS (
      SELECT k.oid, k.conname, 0, true WHERE k.conparentid = 0
      UNION ALL
      SELECT child.oid, child.conname, depth + 1, child.conname <> name
      FROM copy JOIN pg_constraint child ON child.conparentid = copy.oid AND child.confrelid = k.confrelid)
    SELECT format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, name, pg_get_constraintdef(oid))
    FROM copy JOIN pg_constraint USING (oid) WHERE is_named ORDER BY depth DESC, name) AS create,
  (SELECT min('has triggers that are switched off or to another mode. Enable them') FROM pg_trigger
   WHERE tgconstraint = k.oid AND tgenabled <> 'O') AS obstacle
FROM pg_constraint k WHERE k.oid = ANY ($1)`;

/**
 * Postgres 18 names NOT NULL constraints. If a child table has another name for one than its parent,
 * a change of type renames it or fails. An identity column must keep its constraint, so it is skipped.
 */
const NOT_NULL = `
SELECT k.oid, ARRAY[conrelid] AS tables, drop, coalesce(statements, '{}') AS create
FROM pg_constraint k JOIN pg_attribute a ON (attrelid, attnum) = (conrelid, conkey[1])
LEFT JOIN LATERAL (
  WITH RECURSIVE copy (oid, owner, name, depth, is_own) AS (
    SELECT k.oid, k.conrelid, k.conname, 0, true WHERE k.coninhcount = 0 AND a.attidentity = ''
    UNION ALL
    SELECT child.oid, inhrelid, child.conname, depth + 1, child.conislocal OR child.conname <> name
    FROM copy JOIN pg_inherits ON inhparent = owner
    JOIN pg_attribute same ON (same.attrelid, same.attname) = (inhrelid, a.attname)
    JOIN pg_constraint child ON (child.conrelid, child.contype, child.conkey[1]) = (inhrelid, 'n', same.attnum))
  SELECT string_agg(format('ALTER TABLE %s DROP CONSTRAINT IF EXISTS %I', owner::regclass, name), '; ' ORDER BY depth, name) AS drop,
    array_agg(format('ALTER TABLE %s ADD CONSTRAINT %I %s', owner::regclass, name, pg_get_constraintdef(oid))
      ORDER BY depth DESC, name) AS statements
  FROM copy WHERE is_own HAVING count(*) > 1
) AS family ON true
WHERE k.oid = ANY ($1)`;

function firingMode(column: string): string {
  return `CASE ${column} WHEN 'D' THEN 'DISABLE' WHEN 'A' THEN 'ENABLE ALWAYS' WHEN 'R' THEN 'ENABLE REPLICA' END`;
}

/** A partition gets its copy of a trigger from the parent, but has its own firing mode. */
const TRIGGER = `
SELECT oid, ARRAY[tgrelid] AS tables,
  CASE WHEN tgparentid = 0 THEN format('DROP TRIGGER %I ON %s', tgname, tgrelid::regclass) END AS drop,
  ARRAY[
    CASE WHEN tgparentid = 0 THEN pg_get_triggerdef(oid) END,
    'ALTER TABLE ONLY ' || tgrelid::regclass || ' ' || ${firingMode('tgenabled')} || ' TRIGGER ' || quote_ident(tgname)
  ] AS create
FROM pg_trigger WHERE oid = ANY ($1)`;

const RULE = `
SELECT oid, ARRAY[ev_class] AS tables, format('DROP RULE %I ON %s', rulename, ev_class::regclass) AS drop,
  ARRAY[
    rtrim(pg_get_ruledef(oid), ';'),
    'ALTER TABLE ' || ev_class::regclass || ' ' || ${firingMode('ev_enabled')} || ' RULE ' || quote_ident(rulename)
  ] AS create
FROM pg_rewrite WHERE oid = ANY ($1)`;

const POLICY = `
SELECT oid, ARRAY[polrelid] AS tables, format('DROP POLICY %I ON %s', polname, polrelid::regclass) AS drop,
  ARRAY[concat(
    format('CREATE POLICY %I ON %s AS %s FOR %s TO %s', polname, polrelid::regclass,
      CASE WHEN polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END,
      CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
      (SELECT string_agg(CASE role WHEN 0 THEN 'PUBLIC' ELSE role::regrole::text END, ', ') FROM unnest(polroles) AS role)),
    ' USING (' || pg_get_expr(polqual, polrelid) || ')',
    ' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')')] AS create
FROM pg_policy WHERE oid = ANY ($1)`;

const STATISTICS = `
SELECT oid, ARRAY[stxrelid] AS tables, 'DROP STATISTICS ' || name AS drop,
  ARRAY[
    pg_get_statisticsobjdef(oid),
    ${setOwner("'ALTER STATISTICS ' || name", 'stxowner')},
    'ALTER STATISTICS ' || name || ' SET STATISTICS ' || nullif(stxstattarget, -1)
  ] AS create
FROM pg_statistic_ext, format('%s.%I', stxnamespace::regnamespace, stxname) AS name
WHERE oid = ANY ($1)`;

/** A publication depends on columns only through a column list or a row filter, from Postgres 15. */
const PUBLICATION = `
SELECT r.oid, ARRAY[prrelid] AS tables,
  format('ALTER PUBLICATION %I DROP TABLE ONLY %s', pubname, prrelid::regclass) AS drop,
  ARRAY[concat(
    format('ALTER PUBLICATION %I ADD TABLE ONLY %s', pubname, prrelid::regclass),
    (SELECT ' (' || string_agg(quote_ident(attname), ', ' ORDER BY attnum) || ')' FROM pg_attribute
     WHERE attrelid = prrelid AND attnum = ANY (prattrs)),
    ' WHERE (' || pg_get_expr(prqual, prrelid) || ')')] AS create
FROM pg_publication_rel r JOIN pg_publication p ON p.oid = prpubid WHERE r.oid = ANY ($1)`;

export type Kind = keyof typeof DEFINITIONS;

export const DEFINITIONS = {
  notNull: NOT_NULL,
  index: indexes('indexrelid'),
  key: indexes('k.oid'),
  foreignKey: FOREIGN_KEY,
  view: VIEW,
  viewDefault: VIEW_DEFAULT,
  trigger: TRIGGER,
  rule: RULE,
  policy: POLICY,
  statistics: STATISTICS,
  publication: PUBLICATION,
};
