// A migration runs on several databases, whose tables may have different owners. So a script does
// not name the owner of its first table, but looks it up when it runs.
import { literal } from '../../stores/postgres/statements.js';

export function ownerOf(table: string): string {
  return `(SELECT relowner::regrole FROM pg_class WHERE oid = ${literal(table)}::regclass)`;
}

/** A WITH clause that defines `tables_owner`. Any query that uses `setOwner` needs it. */
export function withOwnerOf(table: string): string {
  return `tables_owner (role) AS ${ownerOf(table)}`;
}

/** SQL that prints the statement which gives an object its owner. `alter` is like "ALTER VIEW v". */
export function setOwner(alter: string, owner: string): string {
  return `CASE ${owner}::regrole WHEN (TABLE tables_owner)
    THEN format('EXECUTE %L || tables_owner', ${alter} || ' OWNER TO ')
    ELSE ${alter} || ' OWNER TO ' || ${owner}::regrole END`;
}
