// What `switch` and `rekey` check before they make snowflake_id.next_id() a column's default.
// Each check runs in the planner, and is returned as SQL too, since the script may run on another
// database.
import { SnowflakeError } from '../../id/error.js';
import { defineLayout } from '../../id/layout.js';
import { layoutRecord } from '../../lease/records.js';
import { STATE } from '../../postgres/next-id-functions.js';
import { literal } from '../../stores/postgres/statements.js';
import { unique } from '../columns.js';
import { aheadOfNewIds, refuse } from '../refusals.js';
import { listOf, type Query } from '../request.js';
import { unixMsOf } from './backdate.js';
import { type Column, type Move, withRelatives } from './columns.js';
import { seeingAllRows } from './row-security.js';

export const NEXT_ID = 'snowflake_id.next_id()';

/** The layout that next_id() was installed with. This query needs no right on the schema. */
const INSTALLED_LAYOUT = `(SELECT obj_description(c.oid, 'pg_class')
  FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = 'snowflake_id' AND relname = '${STATE.split('.')[1]}')`;

const PRESENT = `SELECT ${INSTALLED_LAYOUT} AS layout, ${unixMsOf('clock_timestamp()')} AS now`;

/** A table with row security is not read, since its policy may fail without the app's settings. */
const MAY_READ = `
SELECT has_column_privilege($1::oid, $2::smallint, 'SELECT') AND NOT row_security_active($1) AS "mayRead"`;

/** Refuses if inserts would fail, because next_id() is missing or some role may not call it. */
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
  const [reason] = await listOf(query, `SELECT ${problem}`);
  if (reason) refuse([reason]);
  return `-- Every role that inserts must be able to call ${NEXT_ID}.
problem := ${problem};
IF problem IS NOT NULL THEN RAISE '%', problem; END IF;`;
}

/** If next_id() had another layout than the backdated IDs, it could one day repeat one of them. */
export async function checkLayout({ query, request }: Move): Promise<string> {
  const ours = layoutRecord(request.layout);
  const [installed] = await listOf(query, `SELECT ${INSTALLED_LAYOUT}`);
  if (installed !== ours) {
    throw new SnowflakeError(
      'LAYOUT_MISMATCH',
      `${NEXT_ID} has the layout ${installed}, but this command has ${ours}. Give the app's --layout and --epoch.`,
    );
  }
  return `IF ${INSTALLED_LAYOUT} <> ${literal(ours)} THEN
  RAISE '${NEXT_ID} has another layout than this script. Print it again.';
END IF;`;
}

/**
 * Refuses a key that another generator has filled with IDs which next_id() would one day reach. The
 * planner checks only the keys that its role may read, but the script sees every row.
 */
export async function checkHighestIds(query: Query, keys: Column[]): Promise<string[]> {
  const [{ layout, now }] = await query<{ layout: string; now: number }>(PRESENT);
  const limit = defineLayout(JSON.parse(layout)).maxIdAt(now);
  const reasons = [];
  for (const key of keys) {
    const [{ mayRead }] = await query<{ mayRead: boolean }>(MAY_READ, [key.tableOid, key.number]);
    if (!mayRead) continue;
    const [{ highest }] = await query<{ highest: string | null }>(highestOf(key));
    if (highest !== null && BigInt(highest) > limit) reasons.push(reasonOf(key.fullName, highest));
  }
  refuse(reasons);

  const checks = keys.map(
    (key) => `-- New IDs must be above all that the table holds.
problem := (${highestOf(key)});
-- The app's clock may be a little ahead of the server's.
IF problem::bigint >= ${NEXT_ID} THEN PERFORM pg_sleep(1); END IF;
IF problem::bigint >= ${NEXT_ID} THEN
  RAISE ${literal(reasonOf('%', '%'))}, ${literal(key.fullName)}, problem;
END IF;`,
  );
  return seeingAllRows(query, unique(keys.map((key) => key.table)), checks);
}

function highestOf({ name, table }: Column): string {
  return `SELECT max(${name})::text AS highest FROM ${table}`;
}

function reasonOf(column: string, highest: string): string {
  return `${aheadOfNewIds(column, highest)} Install ${NEXT_ID} with them too.`;
}
