// What every server needs to give each UUID an ID from its time, in `rekey`.
import type { Layout } from '../id/layout.js';
import { CLOCK_MARGIN_MS } from '../lease/safeguards.js';

export const TOO_FEW_IDS =
  'The layout has too few IDs between its epoch and now for these rows. Use an earlier epoch.';

export const NO_TIME_COLUMN =
  'With no --time-column, the rows are numbered from 1, and their IDs hold no time.';

/** A generator's clock may be behind the server's by the margin. Twice that is out of its reach. */
export const GAP_MS = 2 * CLOCK_MARGIN_MS;

/** SQL for the first ID of a time's tick. A time outside the layout gets the nearest tick. */
export function firstIdAt(layout: Layout, unixMs: string, bigint: string): string {
  const { epoch, tickMs, shifts, lastTick } = layout;
  const tick = `least(greatest(floor((${unixMs} - ${epoch}) / ${tickMs}), 0), ${lastTick})`;
  return `(CAST(${tick} AS ${bigint}) * ${1n << BigInt(shifts.timestamp)})`;
}
