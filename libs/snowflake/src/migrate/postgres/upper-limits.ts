// Finds checks such as `order_id < 2000000000`. Postgres keeps them on the wider column, and they
// would begin to refuse rows only after the app has switched.
import { listOf } from '../request.js';
import { columnAddresses, type Move } from './columns.js';

/** Postgres prints BETWEEN as two comparisons, and a large constant as '3000000000'::bigint. */
const UPPER_LIMITS = String.raw`
SELECT format('%s keeps %I below the new IDs. Drop it first.', pg_describe_object(k.tableoid, k.oid, 0), attname)
FROM unnest($1::oid[], $2::integer[]) AS given (attrelid, attnum) JOIN pg_attribute USING (attrelid, attnum)
JOIN pg_constraint k ON conrelid = attrelid AND contype = 'c' AND coninhcount = 0,
  replace(pg_get_expr(conbin, conrelid), quote_ident(attname), '@') AS rule
WHERE rule ~ '\(@ <=? ''?\d{1,18}\M|\(''?\d{1,18}(''::\w+)? >=? @\)' ORDER BY 1`;

export function upperLimits({ query, moved }: Move): Promise<string[]> {
  return listOf(query, UPPER_LIMITS, columnAddresses(moved));
}
