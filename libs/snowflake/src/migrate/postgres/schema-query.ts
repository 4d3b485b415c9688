import { literal } from '../../stores/postgres/statements.js';
import { withOwnerOf } from './owner.js';

/**
 * A query that describes these tables and all that depends on them. Its one row has:
 *
 * - `fingerprint`, by which the script sees that the schema is still as it was printed;
 * - `traits`, a line for each object with all that a change of type must leave as it is.
 *
 * Neither holds an OID or a table's owner, so a script fits any database with the same schema.
 */
export function schemaQuery(tables: string[]): string {
  return `WITH RECURSIVE ${withOwnerOf(tables[0])}, part (classid, objid) AS (
    SELECT 'pg_class'::regclass::oid, unnest(ARRAY[${tables.map(literal).join(', ')}]::regclass[])::oid
    UNION
    SELECT next.* FROM part, LATERAL (
      SELECT classid, objid FROM pg_depend WHERE (refclassid, refobjid) = (part.classid, part.objid)
      UNION ALL SELECT 'pg_class'::regclass, ev_class FROM pg_rewrite
      WHERE (tableoid, oid) = (part.classid, part.objid) AND rulename = '_RETURN') AS next
  ), line (traits, definition) AS (
    SELECT concat_ws(' ', (SELECT type || ' ' || identity FROM pg_identify_object(classid, objid, 0)), obj_description(objid, classid::regclass::name),
        c.relforcerowsecurity, i.indisclustered, i.indisreplident, i.indisvalid, k.convalidated, t.tgenabled,
        r.ev_enabled, p.polcmd, p.polpermissive, p.polroles::regrole[], nullif(s.stxowner::regrole, (TABLE tables_owner)), nullif(s.stxstattarget, -1),
        CASE WHEN c.relkind NOT IN ('r', 'p') THEN concat(c.reloptions, (SELECT spcname FROM pg_tablespace WHERE oid = c.reltablespace)) END,
        CASE WHEN c.relkind IN ('v', 'm') THEN concat(nullif(c.relowner::regrole, (TABLE tables_owner)), c.relispopulated,
          ${grantsIn("coalesce(c.relacl, acldefault('r', c.relowner))")}) END),
      concat(pg_get_viewdef(c.oid), pg_get_indexdef(i.indexrelid), pg_get_constraintdef(k.oid), pg_get_triggerdef(t.oid),
        pg_get_ruledef(r.oid), pg_get_statisticsobjdef(s.oid), pg_get_expr(p.polqual, p.polrelid), pg_get_expr(p.polwithcheck, p.polrelid),
        ARRAY(SELECT to_jsonb(listed) FROM pg_publication_tables listed WHERE classid = 'pg_publication_rel'::regclass
          AND (pubname, format('%I.%I', schemaname, tablename)) = (SELECT pubname, prrelid::regclass::text
            FROM pg_publication_rel entry JOIN pg_publication ON pg_publication.oid = prpubid WHERE entry.oid = objid)))
    FROM part
    LEFT JOIN pg_class c ON (c.tableoid, c.oid) = (classid, objid)
    LEFT JOIN pg_index i ON i.indexrelid = c.oid
    LEFT JOIN pg_constraint k ON (k.tableoid, k.oid) = (classid, objid)
    LEFT JOIN pg_trigger t ON (t.tableoid, t.oid) = (classid, objid)
    LEFT JOIN pg_rewrite r ON (r.tableoid, r.oid) = (classid, objid)
    LEFT JOIN pg_policy p ON (p.tableoid, p.oid) = (classid, objid)
    LEFT JOIN pg_statistic_ext s ON (s.tableoid, s.oid) = (classid, objid)
    -- Leave out the objects that Postgres makes and names by itself.
    WHERE (pg_identify_object(classid, objid, 0)).identity !~ '^pg_toast[.]|^"(RI|PK|Unique)_ConstraintTrigger_|[[]]$'
      AND k.contype IS DISTINCT FROM 'n'
      AND NOT EXISTS (SELECT FROM pg_constraint WHERE oid = k.conparentid AND confrelid <> k.confrelid)
    UNION ALL
    SELECT concat_ws(' ', (SELECT type || ' ' || identity FROM pg_identify_object(classid, objid, attnum)), col_description(objid, attnum), attnotnull, attidentity,
        CASE WHEN relkind IN ('v', 'm') THEN concat(${grantsIn('attacl')}, nullif(attstattarget, -1)) END),
      concat(format_type(atttypid, atttypmod), pg_get_expr(adbin, adrelid))
    FROM part JOIN pg_class c ON (c.tableoid, c.oid) = (classid, objid) AND relkind IN ('r', 'p', 'f', 'v', 'm')
    JOIN pg_attribute ON attrelid = objid AND attnum > 0 AND NOT attisdropped
    LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
  )
  SELECT left(encode(sha256(convert_to(string_agg(traits || definition, ' ' ORDER BY traits || definition COLLATE "C"), 'UTF8')), 'hex'), 32)
    AS fingerprint, array_agg(traits) AS traits FROM line`;
}

function grantsIn(acl: string): string {
  return `ARRAY(SELECT concat_ws(' ', privilege_type, nullif(grantee, c.relowner)::regrole, is_grantable,
            nullif(grantor, c.relowner)::regrole) FROM aclexplode(${acl}) ORDER BY 1)`;
}
