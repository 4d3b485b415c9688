// Reads the user's code that is stored in the database: functions, views, policies and the like.
import type { Query } from '../request.js';
import type { Code } from '../stored-code/search.js';

/** An SQL condition: the function `p` is the user's own. */
export const IS_USER_FUNCTION = `p.prokind IN ('f', 'p') AND ${isUsers('p', 'p.pronamespace')}`;

function isUsers(row: string, schema: string): string {
  return `${schema}::regnamespace::text !~ '^(pg_|information_schema$|snowflake_id$)'
  AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = (${row}.tableoid, ${row}.oid, 'e'))`;
}

/** Postgres prints each constant with a type, as in 'paid'::text, which would be a false alarm. */
function withoutTypesOfConstants(text: string): string {
  return `regexp_replace(${text}, '(''|NULL|[(][0-9]+[)])::[a-z]+', '\\1', 'g')`;
}

/** A trigger with a transition table reads whole rows. Adding the word NEW tells the search so. */
const FUNCTIONS = `
SELECT pg_describe_object(p.tableoid, p.oid, 0) AS description, 'routine' AS kind, proname::text AS name,
  concat_ws(';', ${withoutTypesOfConstants('pg_get_function_arguments(p.oid)')}, pg_get_function_result(p.oid),
    coalesce(nullif(prosrc, ''), pg_get_functiondef(p.oid)), transition) AS text,
  coalesce(tables, '{}') AS tables, nullif(nullif(lanname, 'sql'), 'plpgsql')::text AS language
FROM pg_proc p JOIN pg_language l ON l.oid = prolang
LEFT JOIN (
  SELECT tgfoid, array_agg(DISTINCT relname::text) AS tables,
    min('NEW') FILTER (WHERE coalesce(tgoldtable, tgnewtable) IS NOT NULL) AS transition
  FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid GROUP BY tgfoid
) AS triggers ON tgfoid = p.oid
WHERE ${IS_USER_FUNCTION} AND lanname NOT IN ('c', 'internal')`;

const VIEWS = `
SELECT pg_describe_object(c.tableoid, c.oid, 0), 'view', relname,
  ${withoutTypesOfConstants('pg_get_viewdef(c.oid)')}, '{}', NULL
FROM pg_class c WHERE relkind IN ('v', 'm') AND ${isUsers('c', 'relnamespace')}`;

const DOMAINS_AND_COMPOSITE_TYPES = `
SELECT pg_describe_object(t.tableoid, t.oid, 0), 'type', typname,
  concat(format_type(nullif(typbasetype, 0), typtypmod),
    (SELECT string_agg(format_type(atttypid, atttypmod), ', ') FROM pg_attribute WHERE attrelid = typrelid)),
  '{}', NULL
FROM pg_type t LEFT JOIN pg_class c ON c.oid = typrelid
WHERE (typtype = 'd' OR relkind = 'c') AND ${isUsers('t', 'typnamespace')}`;

const EXPRESSIONS = `
SELECT pg_describe_object(classid, objid, 0), 'other', '', ${withoutTypesOfConstants('text')}, ARRAY[relname::text], NULL
FROM (
  SELECT tableoid, oid, polrelid, concat_ws(';', pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid)) FROM pg_policy
  UNION ALL SELECT tableoid, oid, conrelid, pg_get_expr(conbin, conrelid) FROM pg_constraint WHERE contype = 'c' AND coninhcount = 0
  UNION ALL SELECT 'pg_class'::regclass, indexrelid, indrelid, concat_ws(';', pg_get_expr(indexprs, indrelid), pg_get_expr(indpred, indrelid))
    FROM pg_index WHERE (indexprs IS NOT NULL OR indpred IS NOT NULL) AND indexrelid NOT IN (SELECT inhrelid FROM pg_inherits)
  UNION ALL SELECT tableoid, oid, ev_class, pg_get_ruledef(oid) FROM pg_rewrite WHERE rulename <> '_RETURN'
  UNION ALL SELECT tableoid, oid, tgrelid, substring(pg_get_triggerdef(oid), ' WHEN (.*) EXECUTE ')
    FROM pg_trigger WHERE tgqual IS NOT NULL AND tgparentid = 0
  -- A key's default is left out, since the steps replace it themselves.
  UNION ALL SELECT d.tableoid, d.oid, adrelid, format('%I = %s', attname, pg_get_expr(adbin, adrelid))
    FROM pg_attrdef d JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum) WHERE attinhcount = 0
      AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = adrelid AND contype = 'p' AND adnum = ANY (conkey))
) AS expressions (classid, objid, owner, text)
JOIN pg_class c ON c.oid = owner WHERE ${isUsers('c', 'relnamespace')}`;

export function readCode(query: Query): Promise<Code[]> {
  return query([FUNCTIONS, VIEWS, DOMAINS_AND_COMPOSITE_TYPES, EXPRESSIONS].join(' UNION ALL '));
}
