// How a script takes its locks without stalling the app, or making its queries fail.
import { literal } from '../../stores/postgres/statements.js';

/** How long the script tries, unless the caller has set lock_timeout. */
const PATIENCE = '10s';

/** Half of the default deadlock_timeout: the script gives way before the app's query would fail. */
const ATTEMPT_MS = 500;

export function takeLocks(tables: string[], viewLocks: string[]): string {
  const locks = [...viewLocks, ...tables.map((it) => `LOCK TABLE ${it} IN ACCESS EXCLUSIVE MODE`)];
  return `-- Take all the locks. If one is busy, give them all back, let the app go on, and try again.
DECLARE
  patience text := coalesce(nullif(caller ->> 'lock_timeout', '0'), '${PATIENCE}');
  give_up_at timestamptz := clock_timestamp() + patience::interval;
  attempt_ends_at timestamptz;
  locking text;
BEGIN
  LOOP
    BEGIN
      -- Autovacuum gives way only after a longer wait than one attempt. This lock waits that long, and stops no query.
      PERFORM set_config('lock_timeout', patience, true);
      EXECUTE ${literal(`LOCK TABLE ${tables.join(', ')} IN SHARE UPDATE EXCLUSIVE MODE`)};
      attempt_ends_at := clock_timestamp() + interval '${ATTEMPT_MS} milliseconds';
      FOREACH locking IN ARRAY ARRAY[
        ${locks.map(literal).join(',\n        ')}
      ] LOOP
        PERFORM set_config('lock_timeout',
          greatest(1, 1000 * date_part('epoch', attempt_ends_at - clock_timestamp()))::integer::text, true);
        EXECUTE locking;
      END LOOP;
      EXIT;
    EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
      IF clock_timestamp() > give_up_at THEN
        RAISE lock_not_available USING MESSAGE = 'Another transaction is using the tables, so nothing was done. '
          'Run this again when it has ended, or SET lock_timeout to try for longer.';
      END IF;
      PERFORM pg_sleep(random() / 2);
    END;
  END LOOP;
  PERFORM set_config('lock_timeout', patience, true);
END;`;
}
