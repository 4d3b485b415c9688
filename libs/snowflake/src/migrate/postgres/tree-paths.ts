// Gives the new IDs to the paths that `treePathsOf` finds. If the UUIDs stayed there, TypeORM would
// move a branch and leave its paths behind, with no error.
import { NEW_IDS } from './backdate.js';
import type { Column } from './columns.js';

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

/** The clause of ALTER TABLE that rewrites a path. */
export function newPath({ name, declaredType }: Column): string {
  return `ALTER COLUMN ${name} TYPE ${declaredType} USING ${NEW_PATH_OF}(${name})`;
}
