// Where `rekey` takes the time of each row from.
import { NO_TIME_COLUMN } from '../backdate.js';
import { invalidName, invalidOption, refuse } from '../refusals.js';
import type { Move } from './move.js';
import { partsOf, pickColumn, QUOTING } from './names.js';

export interface RowTimes {
  /** For each key, a query of its UUIDs and their times. */
  selects: string[];
  /** The zone in which a time without one is read. */
  zone: string;
  note: string;
}

const WITH_ZONE = 'timestamp with time zone';
const WITHOUT_ZONE = ['timestamp without time zone', 'date'];

export async function rowTimes(move: Move): Promise<RowTimes> {
  const { query, request, keys, all } = move;
  const { timeColumn, timeZone } = request;
  if (timeColumn === undefined) {
    if (timeZone !== undefined) throw invalidOption('--time-zone needs --time-column.');
    return {
      selects: keys.map(
        ({ name, table }) =>
          `SELECT ${name}::uuid AS old, NULL::timestamptz AS made_at FROM ${table}`,
      ),
      zone: 'UTC',
      note: NO_TIME_COLUMN,
    };
  }

  const rawName = (await partsOf(query, timeColumn)).join('.');
  const times = keys.map(({ table }) => {
    const columns = all.filter((column) => column.table === table);
    const time = pickColumn(columns, rawName, timeColumn);
    if (time) return time;
    throw invalidName(`${table} has no column "${rawName}". ${QUOTING}`);
  });
  refuse(
    times
      .filter(({ baseType }) => ![WITH_ZONE, ...WITHOUT_ZONE].includes(baseType))
      .map(({ fullName, type }) => `${fullName} is ${type}, and not a timestamp or a date.`),
  );
  const zoneless = times.find(({ baseType }) => baseType !== WITH_ZONE);
  if (zoneless && timeZone === undefined) {
    throw invalidOption(
      `${zoneless.fullName} has no time zone. Give the one that its values were written in, ` +
        'such as --time-zone UTC or --time-zone Europe/Berlin.',
    );
  }
  const zone = timeZone === undefined ? 'UTC' : await findZone(move, timeZone);
  return {
    selects: keys.map(
      ({ name, table }, at) =>
        `SELECT ${name}::uuid AS old, ${times[at].name}::timestamptz AS made_at FROM ${table}`,
    ),
    zone,
    note: `Each ID gets its time from ${times[0].name}${zoneless ? `, read in ${zone}` : ''}.`,
  };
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
