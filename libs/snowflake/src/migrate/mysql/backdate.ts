// The part of `rekey` that gives each UUID its ID. One list serves all the tables of a run, so a
// column may refer to any of them.
import { firstIdAt, GAP_MS, NO_TIME_COLUMN, TOO_FEW_IDS } from '../backdate.js';
import { invalidOption, refuse } from '../refusals.js';
import { findColumn } from './names.js';
import { NEW_IDS } from './own-tables.js';
import { literal, quote } from './quote.js';
import { isPending } from './retype.js';
import type { Column, Move } from './schema.js';
import { guarded } from './statements.js';
import { bytesOf, holdsUuid } from './uuids.js';

export const NEW_IDS_COLUMNS = 'old binary(16) PRIMARY KEY, made_at bigint, id bigint';

export const NOW_MS = unixMs('utc_timestamp(3)');

interface Backdating {
  note: string;
  checks: string[];
  groups: string[][];
}

/**
 * The IDs are those of `backdatedIds`. MariaDB takes quadratic time for that query's running
 * maximum, so this counts in a variable. UUIDs that came while the script was stopped go last.
 */
export function backdate(move: Move): Backdating {
  const { keys, request } = move;
  const { layout, timeColumn, timeZone } = request;
  if (timeColumn === undefined && timeZone !== undefined) {
    throw invalidOption('--time-zone needs --time-column.');
  }
  const zone = timeZone?.trim().replace(/^(utc|gmt|z)$/i, '+00:00');
  const ceiling = firstIdAt(layout, `${NOW_MS} - ${GAP_MS}`, 'SIGNED');
  const earliest = firstIdAt(layout, `coalesce(made_at, ${layout.epoch})`, 'SIGNED');
  const rows = keys.map(({ table }) => `(SELECT count(*) FROM ${quote(table)})`).join(' + ');
  const noZone = `The server knows no time zone "${zone}". Load its time zone tables, or give an offset such as +02:00.`;
  return {
    note: timeColumn ? `Each ID gets its time from ${timeColumn}.` : NO_TIME_COLUMN,
    checks: [
      `SELECT ${literal(TOO_FEW_IDS)} FROM DUAL WHERE ${rows} >= ${ceiling}`,
      ...(zone === undefined
        ? []
        : [`SELECT ${literal(noZone)} FROM DUAL WHERE ${inUtc('now()', zone)} IS NULL`]),
    ],
    groups: [
      ...keys.map((key) =>
        guarded(
          `INSERT IGNORE INTO ${NEW_IDS} (old, made_at)
    SELECT ${bytesOf(key)}, ${madeAt(move, key, zone)} FROM ${quote(key.table)} WHERE ${holdsUuid(key)}`,
          isPending(key),
        ),
      ),
      guarded(
        `SELECT coalesce(max(id), 0), ${ceiling} - count(*) + count(id) - 1 INTO @id, @latest FROM ${NEW_IDS}`,
      ),
      guarded(
        `UPDATE ${NEW_IDS} SET id = @id := greatest(@id + 1, least(@latest := @latest + 1, ${earliest}))
    WHERE id IS NULL ORDER BY made_at, old`,
      ),
    ],
  };
}

/** SQL for a row's time in Unix ms. The script reads a TIMESTAMP in UTC. */
function madeAt({ request, all }: Move, { table }: Column, zone?: string): string {
  if (request.timeColumn === undefined) return 'NULL';
  const { name, fullName, type, baseType } = findColumn(all, request.timeColumn, table);
  if (baseType === 'timestamp') return unixMs(quote(name));
  if (!baseType.startsWith('date')) refuse([`${fullName} is ${type}, and not a time or a date.`]);
  if (zone !== undefined) return unixMs(inUtc(quote(name), zone));
  throw invalidOption(
    `${fullName} has no time zone. Give the one that its values were written in, ` +
      'such as --time-zone UTC or --time-zone Europe/Berlin.',
  );
}

function inUtc(time: string, zone: string): string {
  return `convert_tz(${time}, ${literal(zone)}, '+00:00')`;
}

function unixMs(time: string): string {
  return `timestampdiff(MICROSECOND, '1970-01-01', ${time}) DIV 1000`;
}
