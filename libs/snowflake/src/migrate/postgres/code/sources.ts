// The user's code that is stored in the database: functions, views, policies and the like.
import type { Query } from '../../request.js';

export interface Field {
  /** Empty if it has none. */
  name: string;
  /** For a domain, the type below it. */
  type: string;
}

export interface Source {
  /** Such as "function public.total(integer)". */
  description: string;
  /** For a function, a view or a type, the raw names by which other code uses it. */
  path: [schema: string, name: string] | null;
  /** That of a function, or else `view`, `type`, or `sql` for an expression. */
  language: string;
  text: string;
  /** The OIDs of the tables and views that it is attached to, as a trigger's function is. */
  owners: number[];
  parameters: Field[];
  results: Field[];
}

/** An SQL condition: the function `p` is the user's own. */
export const IS_USER_FUNCTION = `p.prokind IN ('f', 'p') AND ${isUsers('p', 'p.pronamespace')}`;

function isUsers(row: string, schema: string): string {
  return `${schema}::regnamespace::text !~ '^(pg_|information_schema$|snowflake_id$)'
  AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = (${row}.tableoid, ${row}.oid, 'e'))`;
}

const FIELD = `jsonb_build_object('name', coalesce(name, ''), 'type',
  (SELECT format_type(coalesce(nullif(typbasetype, 0), oid), NULL) FROM pg_type WHERE oid = type))`;

function argumentsWith(modes: string): string {
  return `(SELECT jsonb_agg(${FIELD} ORDER BY place)
    FROM unnest(coalesce(proallargtypes, proargtypes::oid[]), proargnames, proargmodes) WITH ORDINALITY AS given (type, name, mode, place)
    WHERE coalesce(mode, 'i') IN (${modes}))`;
}

const FUNCTIONS = `
SELECT pg_describe_object(p.tableoid, p.oid, 0) AS description, ARRAY[nspname, proname]::text[] AS path,
  lanname AS language, coalesce(nullif(prosrc, ''), pg_get_functiondef(p.oid)) AS text,
  ARRAY(SELECT DISTINCT tgrelid FROM pg_trigger WHERE tgfoid = p.oid) AS owners,
  coalesce(${argumentsWith("'i', 'b', 'v'")}, '[]') AS parameters,
  coalesce(${argumentsWith("'o', 'b', 't'")},
    (SELECT jsonb_agg(${FIELD}) FROM (SELECT '', oid FROM pg_type
      WHERE oid = prorettype AND typtype <> 'p') AS given (name, type)), '[]') AS results
FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace JOIN pg_language l ON l.oid = prolang
WHERE ${IS_USER_FUNCTION} AND lanname NOT IN ('c', 'internal')`;

const VIEWS_AND_TYPES = `
SELECT pg_describe_object(c.tableoid, c.oid, 0), ARRAY[nspname, relname]::text[],
  CASE relkind WHEN 'c' THEN 'type' ELSE 'view' END, coalesce(pg_get_viewdef(c.oid), ''), ARRAY[c.oid], '[]',
  (SELECT coalesce(jsonb_agg(${FIELD} ORDER BY attnum), '[]')
   FROM pg_attribute, LATERAL (SELECT attname::text, atttypid) AS given (name, type)
   WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped)
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
WHERE relkind IN ('v', 'm', 'c') AND relpersistence <> 't' AND ${isUsers('c', 'relnamespace')}`;

const EXPRESSIONS = `
SELECT pg_describe_object(classid, objid, 0), NULL, 'sql', text, ARRAY[owner], '[]', '[]'
FROM (
  SELECT tableoid, oid, polrelid, concat_ws(';', pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid)) FROM pg_policy
  UNION ALL SELECT tableoid, oid, conrelid, pg_get_expr(conbin, conrelid) FROM pg_constraint WHERE contype = 'c' AND coninhcount = 0
  UNION ALL SELECT 'pg_class'::regclass, indexrelid, indrelid, concat_ws(';', pg_get_expr(indexprs, indrelid), pg_get_expr(indpred, indrelid))
    FROM pg_index WHERE (indexprs IS NOT NULL OR indpred IS NOT NULL) AND indexrelid NOT IN (SELECT inhrelid FROM pg_inherits)
  UNION ALL SELECT tableoid, oid, ev_class, pg_get_ruledef(oid) FROM pg_rewrite WHERE rulename <> '_RETURN'
  UNION ALL SELECT tableoid, oid, tgrelid, substring(pg_get_triggerdef(oid), ' WHEN (.*) EXECUTE ')
    FROM pg_trigger WHERE tgqual IS NOT NULL AND tgparentid = 0
  -- The steps look after the default of a key.
  UNION ALL SELECT d.tableoid, d.oid, adrelid, format('%I = %s', attname, pg_get_expr(adbin, adrelid))
    FROM pg_attrdef d JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum) WHERE attinhcount = 0
      AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = adrelid AND contype = 'p' AND adnum = ANY (conkey))
) AS expressions (classid, objid, owner, text)
JOIN pg_class c ON c.oid = owner WHERE ${isUsers('c', 'relnamespace')}`;

/** Each is like "pg_advisory_lock/2/1": a function, how many arguments it has, and which of them. */
const STRICT_ARGUMENTS = `
SELECT concat_ws('/', proname, pronargs, place) AS name
FROM pg_proc, unnest(proargtypes::oid[]) WITH ORDINALITY AS given (type, place) JOIN pg_type t ON t.oid = type
GROUP BY proname, pronargs, place
HAVING bool_or(format_type(type, NULL) = ANY ($1))
  AND NOT bool_or(typname IN ('int8', '_int8', 'numeric', 'float8') OR typtype = 'p')`;

const FIXED_RESULTS = `
SELECT proname AS name, min(format_type(prorettype, NULL)) AS type
FROM pg_proc JOIN pg_type t ON t.oid = prorettype
GROUP BY proname HAVING NOT bool_or(typname IN ('int8', '_int8', 'numeric') OR typtype = 'p')`;

const DOMAINS = `
SELECT typname AS name, format_type(typbasetype, NULL) AS type FROM pg_type WHERE typtype = 'd'`;

export interface Code {
  sources: Source[];
  /** The arguments that take one of the old types, and no bigint. */
  strictArguments: Set<string>;
  /** The type of each function that never gives a bigint. */
  fixedResults: Map<string, string>;
  /** The type below each domain. */
  domains: Map<string, string>;
}

export async function readCode(query: Query, oldTypes: string[]): Promise<Code> {
  const sources = await query<Source>(
    `${FUNCTIONS} UNION ALL ${VIEWS_AND_TYPES} UNION ALL ${EXPRESSIONS} ORDER BY 1`,
  );
  const strict = await query<{ name: string }>(STRICT_ARGUMENTS, [oldTypes]);
  const typesBy = async (text: string): Promise<Map<string, string>> =>
    new Map((await query<Field>(text)).map(({ name, type }) => [name, type]));
  return {
    sources,
    strictArguments: new Set(strict.map(({ name }) => name)),
    fixedResults: await typesBy(FIXED_RESULTS),
    domains: await typesBy(DOMAINS),
  };
}
