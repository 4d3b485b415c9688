import { SnowflakeError } from './error.js';
import { show } from './show.js';

/** The highest ID on any layout, and the highest Postgres `bigint`. */
export const MAX_ID = 2n ** 63n - 1n;

/** The longest text that is read as an ID, in any encoding: 64 binary digits. */
export const MAX_TEXT_LENGTH = 64;

const IN_RANGE = `IDs run from 0 to ${MAX_ID}`;

/** Reads an ID given as decimal text, a bigint or a safe integer, and refuses all else. */
export function toId(value: unknown): bigint {
  const id = toBigInt(value);
  if (id < 0n) throw invalidId(value, `it is negative. ${IN_RANGE}`);
  if (id > MAX_ID) throw invalidId(value, `it is too large. ${IN_RANGE}`);
  return id;
}

/** Whether `value` is an ID: decimal text, a bigint or a safe integer, from 0 to 2^63 − 1. */
export function isSnowflakeId(value: unknown): boolean {
  try {
    toId(value);
    return true;
  } catch {
    return false;
  }
}

export function invalidId(value: unknown, cause: string): SnowflakeError {
  return new SnowflakeError('INVALID_ID', `${show(value)} is not an ID: ${cause}.`);
}

function toBigInt(value: unknown): bigint {
  if (typeof value === 'bigint') return value;
  if (typeof value === 'string') {
    if (value.length <= MAX_TEXT_LENGTH && /^\d+$/.test(value)) return BigInt(value);
    throw invalidId(value, faultIn(value));
  }
  if (typeof value !== 'number') throw invalidId(value, 'give a decimal string or a bigint');
  if (Number.isSafeInteger(value)) return BigInt(value);
  throw invalidId(
    value,
    Number.isInteger(value)
      ? 'a number of 2^53 or more has already been rounded. Send the ID as a string'
      : 'it is not a whole number',
  );
}

function faultIn(text: string): string {
  if (text === '') return 'it is empty';
  if (text.length > MAX_TEXT_LENGTH) return 'it is too long. An ID has at most 19 digits';
  if (/^-\d+$/.test(text)) return `it is negative. ${IN_RANGE}`;
  if (/^\d+([.,]\d+)?e\+?\d+$/i.test(text)) {
    return 'digits were lost when it was stored as a number, as spreadsheets do. Copy it from its source as text';
  }
  return 'it must have only the digits 0 to 9';
}
