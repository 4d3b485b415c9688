// Where `rekey` takes the time of each row from.
import { timeColumnsOf } from '../backdate.js';
import { invalidOption } from '../refusals.js';
import type { Move } from './move.js';
import { partsOf, pickColumn } from './names.js';

export interface RowTimes {
  /** For each key, a query of its UUIDs and their times. */
  selects: string[];
  /** The zone in which a time without one is read. */
  zone: string;
  note: string;
  warnings: string[];
}

const TIME_TYPES = {
  withZone: 'timestamp with time zone',
  withoutZone: ['timestamp without time zone', 'date'],
};

export async function rowTimes(move: Move): Promise<RowTimes> {
  const { timeColumn, timeZone } = move.request;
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
  const zone = timeZone === undefined ? 'UTC' : await findZone(move, timeZone);
  return { selects, zone, note, warnings };
}

/** Only names are taken: as a zone, Postgres reads "+02:00" as two hours west of Greenwich. */
async function findZone({ query }: Move, name: string): Promise<string> {
  const [zone] = await query<{ name: string }>(
    'SELECT name FROM pg_timezone_names WHERE lower(name) = lower($1)',
    [name.trim()],
  );
  if (zone) return zone.name;
  throw invalidOption(
    `Postgres has no time zone named "${name}". Give a name such as UTC or Europe/Berlin, not an offset.`,
  );
}
