import { SnowflakeError } from '../../id/error.js';
import { show } from '../../id/show.js';

export type IdType = 'string' | 'bigint' | 'number';
export type IdValue = string | bigint | number;

const INTEGER = /^-?\d{1,19}$/;
/** What MySQL reads as a whole number that may fit a `bigint` column. */
export const WHOLE_NUMBER = /^[+-]?\d{1,20}$/;

/**
 * Converts an integer to the type of its property, because TypeORM compares IDs with `===`.
 * Anything else is returned as it is: null, SQL, or text that is no number. `owner` names the
 * column in an error.
 */
export function asType(type: IdType, value: unknown, owner: string): unknown {
  if (typeof value === 'string') {
    const alreadyExact = type === 'string' && value[0] !== '0';
    return alreadyExact || !INTEGER.test(value) ? value : fromBigInt(type, BigInt(value), owner);
  }
  if (typeof value === 'bigint') return fromBigInt(type, value, owner);
  if (typeof value !== 'number' || !Number.isInteger(value)) return value;
  if (Number.isSafeInteger(value)) return fromBigInt(type, BigInt(value), owner);
  throw new SnowflakeError(
    'ROUNDED_ID',
    `${owner} was given the number ${value}. A number of 2^53 or more has already been rounded. ` +
      'Pass IDs as strings or bigints. If the number came from the database: on Postgres, turn ' +
      'parseInt8 off; on MySQL, leave supportBigNumbers and bigNumberStrings on; on SQLite, where ' +
      "TypeORM cannot read 64-bit integers, use the layout 'safe53'.",
  );
}

export function fromBigInt(type: IdType, id: bigint, owner: string): IdValue {
  if (type === 'bigint') return id;
  if (type === 'string') return id.toString();
  if (Number.isSafeInteger(Number(id))) return Number(id);
  throw new SnowflakeError(
    'ROUNDED_ID',
    `${owner} is a number, which would round the ID ${id}. ` +
      "Declare it as string or bigint, or set the column's `type` option to one of those.",
  );
}

/**
 * Refuses a value that the column cannot hold, as Postgres does. MySQL would read '12abc' as 12.
 */
export function checkMysqlReadsExactly(value: unknown, unsigned: boolean, owner: string): void {
  if (typeof value !== 'string' && typeof value !== 'number') return;
  const text = String(value).trim();
  // This may be a pattern for Like(). In any other condition, conditions/marks.ts refuses it.
  if (text.includes('%')) return;
  const wrapToColumn = (id: bigint): bigint =>
    unsigned ? BigInt.asUintN(64, id) : BigInt.asIntN(64, id);
  if (WHOLE_NUMBER.test(text) && wrapToColumn(BigInt(text)) === BigInt(text)) return;
  throw new SnowflakeError(
    'INVALID_ID',
    `${show(value)} is not an ID: ${owner} takes a whole number that fits ` +
      `${unsigned ? 'an unsigned' : 'a'} bigint column. MySQL would match it with other IDs.`,
  );
}
