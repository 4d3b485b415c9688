// The part of `rekey` that gives each UUID its ID. One list of IDs serves all the tables of a
// run, so a column may refer to any of those tables.
import type { Layout } from '../../id/layout.js';
import { literal } from '../../stores/postgres/statements.js';
import { firstIdAt, GAP_MS, timeColumnsOf, type TimeNotes, TOO_FEW_IDS } from '../backdate.js';
import { invalidOption } from '../refusals.js';
import { listOf } from '../request.js';
import type { Move } from './columns.js';
import { partsOf, pickColumn } from './names.js';
import { paragraph } from './text.js';

export const NEW_IDS = 'pg_temp.snowflake_new_ids';
export const NEW_ID_OF = 'pg_temp.snowflake_new_id';

/**
 * Each row and reference is looked up in the list. By default only 8 MB of it stay in memory, and
 * past 100,000 rows most look-ups would read a file. Postgres takes the memory only as it needs it.
 */
const KEEP_IN_MEMORY = `-- Keep the list of IDs in memory. A session that has used a temporary table keeps its own limit.
BEGIN
  PERFORM set_config('temp_buffers', greatest(pg_size_bytes(current_setting('temp_buffers')) / 1024 / 1024, 256) || 'MB', true);
EXCEPTION WHEN invalid_parameter_value THEN NULL;
END;`;

const TIME_TYPES = {
  withZone: 'timestamp with time zone',
  withoutZone: ['timestamp without time zone', 'date'],
};

export async function backdate(move: Move): Promise<TimeNotes & { paragraphs: string[] }> {
  const { layout, timeColumn, timeZone } = move.request;
  const rawName = timeColumn === undefined ? '' : (await partsOf(move.query, timeColumn)).join('.');
  const { times, note, warnings } = timeColumnsOf(
    move,
    (columns, typed) => pickColumn(columns, rawName, typed),
    TIME_TYPES,
  );
  const selects = move.keys.map(
    ({ name, table }, at) =>
      `SELECT ${name}::uuid AS old, ${times[at]?.name ?? 'NULL'}::timestamptz AS made_at FROM ${table}`,
  );
  const ids = backdatedIds(layout, selects.join('\n    UNION ALL '));
  const zone = timeZone === undefined ? 'UTC' : await findZone(move, timeZone);
  return { note, warnings, paragraphs: storeIds(ids, zone) };
}

/** Refuses an offset, because Postgres reads the zone "+02:00" as two hours west of Greenwich. */
async function findZone({ query }: Move, name: string): Promise<string> {
  const text = 'SELECT name FROM pg_timezone_names WHERE lower(name) = lower($1)';
  const [zone] = await listOf(query, text, [name.trim()]);
  if (zone) return zone;
  throw invalidOption(
    `Postgres has no time zone named "${name}". Give a name such as UTC or Europe/Berlin, not an offset.`,
  );
}

/** The list is stored in order of time. Most tables are too, so look-ups read it front to back. */
function storeIds(ids: string, zone: string): string[] {
  return [
    KEEP_IN_MEMORY,
    ...paragraph(
      'Give each UUID an ID from its time, below all IDs that can be made from now on.',
      [
        `PERFORM set_config('TimeZone', ${literal(zone)}, true)`,
        `CREATE TABLE ${NEW_IDS} AS\n${ids}`,
        `SET LOCAL TimeZone = 'UTC'`,
        `CREATE UNIQUE INDEX ON ${NEW_IDS} (old)`,
        `ANALYZE ${NEW_IDS}`,
      ],
    ),
    `IF EXISTS (SELECT FROM ${NEW_IDS} WHERE id < 1) THEN
  RAISE '${TOO_FEW_IDS}';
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

/**
 * A query with the columns `old` and `id`. An ID below 1 means `TOO_FEW_IDS`.
 *
 * Rows are put in order of time. Each gets the first ID of its tick, or else the ID after that of
 * the row before it, so a crowded tick spills into the next. Near the present, rows move back
 * instead, so that every ID is below `ceiling`. A row with no time counts as the oldest.
 */
function backdatedIds(layout: Layout, rows: string): string {
  const [madeAtMs, nowMs] = [unixMsOf('made_at'), unixMsOf('now()')];
  const ceiling = firstIdAt(layout, `${nowMs} - ${GAP_MS}`, 'bigint');
  const own = firstIdAt(
    layout,
    `least(coalesce(${madeAtMs}, ${layout.epoch}), ${nowMs})`,
    'bigint',
  );
  return `WITH timed AS (
  SELECT old, min(made_at) AS made_at
  FROM (${rows}) AS source
  WHERE old IS NOT NULL GROUP BY old
), numbered AS (
  SELECT old, row_number() OVER (ORDER BY made_at NULLS FIRST, old) AS place,
    greatest(${own}, 1) AS earliest
  FROM timed
)
SELECT old, least(
  place + max(earliest - place) OVER (ORDER BY place ROWS UNBOUNDED PRECEDING),
  place + (SELECT ${ceiling} - count(*) - 1 FROM timed)) AS id
FROM numbered`;
}

/** Postgres 13 gives seconds only as a double, so the microseconds are cut off first. */
export function unixMsOf(time: string): string {
  return `round(date_part('epoch', date_trunc('milliseconds', ${time} AT TIME ZONE 'UTC')) * 1000)`;
}
