// Postgres does not check a function's body again when a column changes its type, so the script
// does. It tests each one before the change too, and ignores faults that were already there.
import type { Query } from '../request.js';
import { IS_USER_FUNCTION } from './stored-code.js';

/**
 * Sets `faults` to an object with a message for each fault. Each test ends in an error, which
 * undoes its settings and gives back its locks.
 */
const FIND_FAULTS = `DECLARE
  checker text := (SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'plpgsql_check');
  tested record;
  found_now jsonb;
BEGIN
  faults := '{}';
  FOR tested IN
    SELECT DISTINCT p.oid, p.oid::regprocedure::text AS name, lanname, coalesce(tgrelid, 0) AS relid,
      concat_ws(' ', p.oid, tgrelid::regclass) AS label, tgoldtable, tgnewtable,
      coalesce((SELECT substr(it, 13) FROM unnest(proconfig) AS it WHERE it LIKE 'search_path=%'), caller ->> 'search_path') AS path
    FROM pg_proc p JOIN pg_language l ON l.oid = prolang LEFT JOIN pg_trigger ON tgfoid = p.oid AND tgparentid = 0
    WHERE (lanname = 'sql' OR lanname = 'plpgsql' AND checker IS NOT NULL) AND ${IS_USER_FUNCTION}
  LOOP
    BEGIN
      found_now := NULL;
      SET LOCAL check_function_bodies = on;
      PERFORM set_config('search_path', 'pg_catalog, ' || coalesce(nullif(tested.path, ''), 'pg_temp'), true);
      IF tested.lanname = 'sql' THEN
        PERFORM fmgr_sql_validator(tested.oid);
      ELSE
        EXECUTE format('SELECT jsonb_object_agg(concat_ws('' '', $1, lineno, sqlstate), format(''%%s, line %%s: %%s'', $2, lineno, message))
          FROM %s.plpgsql_check_function_tb($3::regprocedure, $4::regclass, fatal_errors => false, oldtable => $5, newtable => $6)
          WHERE level = ''error''', checker)
        INTO found_now USING tested.label, tested.name, tested.oid, tested.relid, tested.tgoldtable, tested.tgnewtable;
      END IF;
      RAISE SQLSTATE 'SF003';
    EXCEPTION
      WHEN SQLSTATE 'SF003' THEN faults := faults || coalesce(found_now, '{}');
      WHEN OTHERS THEN faults := faults || jsonb_build_object(tested.label, tested.name || ': ' || SQLERRM);
    END;
  END LOOP;
END;`;

export const NOTE_BROKEN_FUNCTIONS = `-- Note which functions are broken already.
${FIND_FAULTS}
faults_before := faults;`;

export const CHECK_FUNCTIONS = `-- Every function that worked must still work.
${FIND_FAULTS}
SELECT string_agg(DISTINCT value, '; ') INTO problem FROM jsonb_each_text(faults) WHERE faults_before -> key IS NULL;
IF problem IS NOT NULL THEN
  RAISE 'Nothing was changed, because these functions would stop working: %. Make each, or what it calls, fit a bigint, or drop it and make it again afterwards. Then print this script again.', problem;
END IF;`;

export async function plpgsqlCheckHint(query: Query): Promise<string[]> {
  const untested = await query(`SELECT FROM pg_proc p JOIN pg_language l ON l.oid = prolang
    WHERE lanname = 'plpgsql' AND ${IS_USER_FUNCTION}
      AND NOT EXISTS (SELECT FROM pg_extension WHERE extname = 'plpgsql_check') LIMIT 1`);
  const hint =
    'With the extension plpgsql_check in this database, the script would test the PL/pgSQL functions too.';
  return untested.length > 0 ? [hint, ''] : [];
}
