// The query with which `rekey` gives each UUID its ID. Postgres, MySQL and MariaDB all read it.
import type { Layout } from '../id/layout.js';
import { CLOCK_MARGIN_MS } from '../lease/safeguards.js';

/** The pieces of SQL that differ between servers. */
export interface Backdating {
  /** A query of every key's rows, with the columns `old` and `made_at`. The time may be NULL. */
  rows: string;
  /** `made_at` in Unix ms. */
  madeAtMs: string;
  /** The present in Unix ms. */
  nowMs: string;
  /** What CAST calls a signed integer of 64 bits. */
  bigint: string;
}

export const TOO_FEW_IDS =
  'The layout has too few IDs between its epoch and now for these rows. Use an earlier epoch.';

export const NO_TIME_COLUMN =
  'With no --time-column, the rows are numbered from 1, and their IDs hold no time.';

/** A generator's clock may be behind the server's by the margin. Twice that is out of its reach. */
export const GAP_MS = 2 * CLOCK_MARGIN_MS;

/**
 * A query with the columns `old` and `id`. An ID below 1 means `TOO_FEW_IDS`.
 *
 * Rows are put in order of time. Each gets the first ID of its tick, or else the ID after that of
 * the row before it, so a crowded tick spills into the next. Near the present, rows move back
 * instead, so that every ID is below `ceiling`. A row with no time counts as the oldest.
 */
export function backdatedIds(layout: Layout, sql: Backdating): string {
  const { rows, madeAtMs, nowMs, bigint } = sql;
  const ceiling = firstIdAt(layout, `${nowMs} - ${GAP_MS}`, bigint);
  const own = firstIdAt(layout, `least(coalesce(${madeAtMs}, ${layout.epoch}), ${nowMs})`, bigint);
  return `WITH timed AS (
  SELECT old, min(made_at) AS made_at
  FROM (${rows}) AS source
  WHERE old IS NOT NULL GROUP BY old
), numbered AS (
  SELECT old, CAST(row_number() OVER (ORDER BY made_at IS NOT NULL, made_at, old) AS ${bigint}) AS place,
    greatest(${own}, 1) AS earliest
  FROM timed
)
SELECT old, least(
  place + max(earliest - place) OVER (ORDER BY place ROWS UNBOUNDED PRECEDING),
  place + (SELECT ${ceiling} - count(*) - 1 FROM timed)) AS id
FROM numbered`;
}

/** SQL for the first ID of a time's tick. A time outside the layout gets the nearest tick. */
export function firstIdAt(layout: Layout, unixMs: string, bigint: string): string {
  const { epoch, tickMs, shifts, lastTick } = layout;
  const tick = `least(greatest(floor((${unixMs} - ${epoch}) / ${tickMs}), 0), ${lastTick})`;
  return `(CAST(${tick} AS ${bigint}) * ${1n << BigInt(shifts.timestamp)})`;
}
