// Postgres carries a check over to the wider column, where `order_id < 2000000000` would refuse rows
// only after the app has switched.
import { columnAddresses } from './columns.js';
import type { Move } from './move.js';

/** Postgres prints BETWEEN as two comparisons, and a large constant as '3000000000'::bigint. */
const UPPER_LIMITS = String.raw`
SELECT format('%s keeps %I below the new IDs. Drop it first.', pg_describe_object(k.tableoid, k.oid, 0), attname) AS reason
FROM unnest($1::oid[], $2::integer[]) AS given (attrelid, attnum) JOIN pg_attribute USING (attrelid, attnum)
JOIN pg_constraint k ON conrelid = attrelid AND contype = 'c' AND coninhcount = 0,
  replace(pg_get_expr(conbin, conrelid), quote_ident(attname), '@') AS rule
WHERE rule ~ '\(@ <=? ''?\d{1,18}\M|\(''?\d{1,18}(''::\w+)? >=? @\)' ORDER BY 1`;

export async function upperLimits({ query, moved }: Move): Promise<string[]> {
  const found = await query<{ reason: string }>(UPPER_LIMITS, columnAddresses(moved));
  return found.map(({ reason }) => reason);
}
