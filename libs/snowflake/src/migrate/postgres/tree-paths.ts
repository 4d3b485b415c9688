// TypeORM's materialized-path trees keep the keys of a row's ancestors in `mpath`, as "a.b.c.".
// If the UUIDs stayed there, TypeORM would move a branch and leave its paths behind, with no error.
import { NEW_IDS } from './backdate.js';
import type { Column } from './columns.js';
import type { Move } from './move.js';

const NEW_PATH_OF = 'pg_temp.snowflake_new_path';

/** The UUID of an ancestor that was deleted has no ID, and stays. */
export const CREATE_NEW_PATH = `CREATE FUNCTION ${NEW_PATH_OF}(path text) RETURNS text LANGUAGE plpgsql STABLE STRICT AS $function$
DECLARE
  part text;
BEGIN
  FOR part IN SELECT (regexp_matches(path, '[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}', 'gi'))[1] LOOP
    path := replace(path, part, coalesce((SELECT id::text FROM ${NEW_IDS} WHERE old = part::uuid), part));
  END LOOP;
  RETURN path;
END $function$;`;

export const DROP_NEW_PATH = `DROP FUNCTION ${NEW_PATH_OF};`;

export function treePathsOf({ moved, all }: Move): Column[] {
  const trees = new Set(
    moved
      .filter(({ table, refersTo }) => refersTo.some((target) => target.table === table))
      .map(({ table }) => table),
  );
  return all.filter(
    ({ table, rawName, type }) =>
      trees.has(table) && rawName === 'mpath' && ['character varying', 'text'].includes(type),
  );
}

/** The clause of ALTER TABLE that rewrites a path. */
export function newPath({ name, declaredType }: Column): string {
  return `ALTER COLUMN ${name} TYPE ${declaredType} USING ${NEW_PATH_OF}(${name})`;
}
