import { SnowflakeError } from '../id/error.js';

export type IdType = 'string' | 'bigint' | 'number';
export type IdValue = string | bigint | number;

const INTEGER = /^-?\d{1,19}$/;

/**
 * Gives an integer the type of its property, so that TypeORM finds equal IDs equal. Anything else
 * (null, SQL, text that the database will refuse) passes through. `owner` names the column.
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
