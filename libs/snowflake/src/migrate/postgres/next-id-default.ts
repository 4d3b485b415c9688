// What `switch` and `rekey` check before they make snowflake_id.next_id() a column's default.
import { STATE } from '../../postgres/next-id-functions.js';
import { literal } from '../../stores/postgres/statements.js';
import { refuse } from '../refusals.js';
import type { Query } from '../request.js';
import { type Column, withRelatives } from './columns.js';

export const NEXT_ID = 'snowflake_id.next_id()';

/** The layout that next_id() was installed with. Reading it takes no right on the schema. */
export const INSTALLED_LAYOUT = `(SELECT obj_description(c.oid, 'pg_class')
  FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = 'snowflake_id' AND relname = '${STATE.split('.')[1]}')`;

/**
 * Refuses if the default would make inserts fail. It returns the same check for the script, which
 * may run on another database.
 */
export async function checkNextId(query: Query, keys: Column[]): Promise<string> {
  const tables = keys
    .flatMap(withRelatives)
    .map(({ table }) => literal(table))
    .join(', ');
  const problem = `CASE WHEN ${INSTALLED_LAYOUT} IS NULL
  THEN '${NEXT_ID} is not installed. First apply the output of "snowflake-id sql --next-id".'
  ELSE (
    WITH RECURSIVE target (relation) AS (
      SELECT unnest(ARRAY[${tables}]::regclass[])::oid
      UNION SELECT ev_class FROM target -- An insert may come through a view.
      JOIN pg_depend ON (refclassid, refobjid) = ('pg_class'::regclass, relation)
      JOIN pg_rewrite r ON (r.tableoid, r.oid) = (classid, objid))
    SELECT 'Some roles that insert could not call ${NEXT_ID}. First run: GRANT USAGE ON SCHEMA snowflake_id TO '
      || string_agg(DISTINCT quote_ident(rolname), ', ')
    FROM pg_roles, target
    WHERE has_any_column_privilege(oid, relation, 'INSERT') AND rolname !~ '^pg_'
      AND NOT has_schema_privilege(oid, 'snowflake_id', 'USAGE'))
  END`;
  const [{ reason }] = await query<{ reason: string | null }>(`SELECT ${problem} AS reason`);
  refuse(reason === null ? [] : [reason]);
  return `-- Every role that inserts must be able to call ${NEXT_ID}.
problem := ${problem};
IF problem IS NOT NULL THEN RAISE '%', problem; END IF;`;
}
