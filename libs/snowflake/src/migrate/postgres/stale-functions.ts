// A connection remembers the types of NEW.id and of orders.id%TYPE until the function's row in
// pg_proc changes. Unless the script touches that row, the app's open connections would fail.
import { literal } from '../../stores/postgres/statements.js';
import { unique } from '../columns.js';
import { listOf, type Query } from '../request.js';
import { listed } from '../text.js';
import type { Column } from './columns.js';
import { IS_USER_FUNCTION } from './stored-code.js';

/** A query of the functions that may remember the type of one of these columns. */
function staleFunctions(changed: Column[]): string {
  const names = unique(changed.map(({ rawName }) => literal(rawName.toLowerCase())));
  return `SELECT p.*, p.oid::regprocedure::text AS name FROM pg_proc p JOIN pg_language l ON l.oid = prolang
    WHERE lanname = 'plpgsql' AND ${IS_USER_FUNCTION}
      AND EXISTS (SELECT FROM unnest(ARRAY[${names.join(', ')}]) AS field
        WHERE strpos(replace(lower(prosrc), '"', ''), '.' || replace(field, '"', '')) > 0)`;
}

function mayAlter(role: string): string {
  return `pg_has_role(${role}, proowner, 'USAGE') AND has_schema_privilege(${role}, pronamespace, 'USAGE')`;
}

export function refreshFunctions(changed: Column[]): string {
  return `-- Make open connections read the functions again. This changes nothing in them.
DECLARE
  stale record;
BEGIN
  FOR stale IN ${staleFunctions(changed)}
      AND ${mayAlter('current_user')}
  LOOP
    EXECUTE format('ALTER ROUTINE %s SECURITY %s', stale.name, CASE WHEN stale.prosecdef THEN 'DEFINER' ELSE 'INVOKER' END);
  END LOOP;
END;`;
}

/** Names the functions that the tables' owner has no right to refresh. */
export async function staleWarnings(query: Query, changed: Column[]): Promise<string[]> {
  const found = await listOf(
    query,
    `SELECT DISTINCT name FROM (${staleFunctions(changed)}) AS stale, pg_class c
    WHERE c.oid = ANY ($1) AND NOT (${mayAlter('relowner')})
      AND (strpos(lower(prosrc), lower(relname)) > 0
        OR EXISTS (SELECT FROM pg_trigger WHERE (tgrelid, tgfoid) = (c.oid, stale.oid)))
    ORDER BY name`,
    [changed.map((column) => column.tableOid)],
  );
  return listed(
    'These functions have another owner than the tables. Unless a role that may alter them runs the script, open connections that called them must reconnect:',
    found,
  );
}
