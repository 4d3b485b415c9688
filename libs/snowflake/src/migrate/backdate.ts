// In `rekey`, each row gets an ID from the time when it was made. This part serves every server.
import type { Layout } from '../id/layout.js';
import { CLOCK_MARGIN_MS } from '../lease/safeguards.js';
import type { TableColumn } from './columns.js';
import { invalidName, invalidOption, refuse } from './refusals.js';
import type { MoveOf } from './request.js';
import { listed } from './text.js';

export const TOO_FEW_IDS =
  'The layout has too few IDs between its epoch and now for these rows. Use an earlier epoch.';

/** The newest backdated ID is this old, which is twice what a generator's clock may be behind. */
export const GAP_MS = 2 * CLOCK_MARGIN_MS;

/** SQL for the first ID of a time's tick. A time outside the layout gets the nearest tick. */
export function firstIdAt(layout: Layout, unixMs: string, bigint: string): string {
  const { epoch, tickMs, shifts, lastTick } = layout;
  const tick = `least(greatest(floor((${unixMs} - ${epoch}) / ${tickMs}), 0), ${lastTick})`;
  return `(CAST(${tick} AS ${bigint}) * ${1n << BigInt(shifts.timestamp)})`;
}

/** Tells the user where the IDs' times come from. */
export interface TimeNotes {
  /** A line for the script's head. */
  note: string;
  warnings: string[];
}

/** Finds each key's --time-column, if its table has one. `find` picks a column by its name. */
export function timeColumnsOf<Column extends TableColumn>(
  { request: { timeColumn, timeZone }, keys, all }: MoveOf<Column>,
  find: (columns: Column[], typed: string) => Column | undefined,
  types: { withZone: string; withoutZone: string[] },
): TimeNotes & { times: (Column | undefined)[] } {
  if (timeColumn === undefined) {
    if (timeZone !== undefined) throw invalidOption('--time-zone needs --time-column.');
    const note = 'With no --time-column, the rows are only numbered, and their IDs hold no time.';
    return { times: [], note, warnings: [] };
  }
  const times = keys.map(({ table }) =>
    find(
      all.filter((it) => it.table === table),
      timeColumn,
    ),
  );
  const found = times.filter((time) => time !== undefined);
  if (found.length === 0) throw invalidName(`${keys[0].table} has no column ${timeColumn}.`);
  const zoneless = found.filter(({ baseType }) => baseType !== types.withZone);
  refuse(
    zoneless
      .filter(({ baseType }) => !types.withoutZone.includes(baseType))
      .map(({ fullName, type }) => `${fullName} is ${type}, and not a timestamp or a date.`),
  );
  if (zoneless.length > 0 && timeZone === undefined) {
    throw invalidOption(
      `${zoneless[0].fullName} has no time zone. Give the one that its values were written in, ` +
        'such as --time-zone UTC or --time-zone Europe/Berlin.',
    );
  }
  return {
    times,
    note: `Each ID gets its time from ${found[0].name}${zoneless.length > 0 ? `, read in ${timeZone}` : ''}.`,
    warnings: listed(
      `These tables have no column ${timeColumn}, so their rows count as having no time:`,
      keys.filter((_, at) => !times[at]).map(({ table }) => table),
    ),
  };
}
