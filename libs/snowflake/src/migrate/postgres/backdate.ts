// The part of `rekey` that gives each UUID its ID. One list serves all the tables of a run, so a
// column may refer to any of them.
import type { Layout } from '../../id/layout.js';
import { CLOCK_MARGIN_MS } from '../../lease/safeguards.js';
import { literal } from '../../stores/postgres-statements.js';
import type { RowTimes } from './row-times.js';
import { paragraph } from './text.js';

export const NEW_IDS = 'pg_temp.snowflake_new_ids';
export const NEW_ID_OF = 'pg_temp.snowflake_new_id';

/** A generator's clock may be behind the server's by the margin. Twice that is out of its reach. */
const GAP_MS = 2 * CLOCK_MARGIN_MS;

/**
 * Each row and reference is looked up in the list. By default only 8 MB of it stay in memory, and
 * past 100,000 rows most look-ups would read a file. Postgres takes the memory only as it needs it.
 */
const KEEP_IN_MEMORY = `-- Keep the list of IDs in memory. A session that has used a temporary table keeps its own limit.
BEGIN
  PERFORM set_config('temp_buffers', greatest(pg_size_bytes(current_setting('temp_buffers')) / 1024 / 1024, 256) || 'MB', true);
EXCEPTION WHEN invalid_parameter_value THEN NULL;
END;`;

/**
 * Rows are put in order of time. Each gets the first ID of its tick, or else the ID after that of
 * the row before it, so a crowded tick spills into the next. Near the present, rows move back
 * instead, so that every ID is below `ceiling`. A row with no time counts as the oldest.
 *
 * The list is stored in that order too. Most tables are as well, so look-ups read it front to back.
 */
export function backdate(layout: Layout, { selects, zone }: RowTimes): string[] {
  const ceiling = firstIdAt(layout, `now() - interval '${GAP_MS} milliseconds'`);
  return [
    KEEP_IN_MEMORY,
    ...paragraph(
      'Give each UUID an ID from its time, below all IDs that can be made from now on.',
      [
        `PERFORM set_config('TimeZone', ${literal(zone)}, true)`,
        `CREATE TABLE ${NEW_IDS} AS
WITH timed AS (
  SELECT old, min(made_at) AS made_at
  FROM (${selects.join('\n    UNION ALL ')}) AS source (old, made_at)
  WHERE old IS NOT NULL GROUP BY old
), numbered AS (
  SELECT old, row_number() OVER (ORDER BY made_at NULLS FIRST, old) AS place,
    greatest(${firstIdAt(layout, "least(coalesce(made_at, '-infinity'), now())")}, 1) AS earliest
  FROM timed
)
SELECT old, least(
  place + max(earliest - place) OVER (ORDER BY place ROWS UNBOUNDED PRECEDING),
  place + (SELECT ${ceiling} - count(*) - 1 FROM timed)) AS id
FROM numbered`,
        `SET LOCAL TimeZone = 'UTC'`,
        `CREATE UNIQUE INDEX ON ${NEW_IDS} (old)`,
        `ANALYZE ${NEW_IDS}`,
      ],
    ),
    `IF EXISTS (SELECT FROM ${NEW_IDS} WHERE id < 1) THEN
  RAISE 'The layout has too few IDs between its epoch and now for these rows. Use an earlier epoch.';
END IF;
CREATE FUNCTION ${NEW_ID_OF}(wanted uuid, source text) RETURNS bigint LANGUAGE plpgsql STABLE STRICT AS $function$
DECLARE
  result bigint;
BEGIN
  SELECT id INTO result FROM ${NEW_IDS} WHERE old = wanted;
  IF NOT FOUND THEN
    RAISE '% holds %, which no row has as its key. Correct or clear such values, and run this again.', source, wanted;
  END IF;
  RETURN result;
END $function$;`,
  ];
}

/** SQL for the first ID of a time's tick. A time outside the layout gets the nearest tick. */
function firstIdAt({ epoch, tickMs, shifts, lastTick }: Layout, time: string): string {
  // Postgres 13 gives seconds only as a double, so the microseconds are cut off first.
  const unixMs = `round(date_part('epoch', date_trunc('milliseconds', (${time}) AT TIME ZONE 'UTC')) * 1000)`;
  const tick = `least(greatest(floor((${unixMs} - ${epoch}) / ${tickMs}), 0), ${lastTick})::bigint`;
  return `(${tick} << ${shifts.timestamp})`;
}
