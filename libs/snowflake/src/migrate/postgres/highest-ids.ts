// A key that another generator filled may be ahead of next_id(), which would one day reach it.
import { defineLayout } from '../../id/layout.js';
import { literal } from '../../stores/postgres/statements.js';
import { unique } from '../columns.js';
import { aheadOfNewIds, refuse } from '../refusals.js';
import type { Query } from '../request.js';
import { unixMsOf } from './backdate.js';
import type { Column } from './columns.js';
import { INSTALLED_LAYOUT, NEXT_ID } from './next-id-default.js';
import { seeingAllRows } from './row-security.js';

const PRESENT = `SELECT ${INSTALLED_LAYOUT} AS layout, ${unixMsOf('clock_timestamp()')} AS now`;

/** A table with row security is not read, since its policy may fail without the app's settings. */
const MAY_READ = `
SELECT has_column_privilege($1::oid, $2::smallint, 'SELECT') AND NOT row_security_active($1) AS "mayRead"`;

/**
 * Refuses a key that is ahead, if the planner's role may read it. It returns the same check for the
 * script, which sees every row.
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
