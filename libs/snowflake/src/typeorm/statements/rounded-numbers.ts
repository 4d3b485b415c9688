import { SnowflakeError } from '../../id/error.js';
import type { ColumnMetadata } from '../columns/id-columns.js';
import { mapValues, someValue } from './parameter-values.js';

/** Whether the value could be an ID that has been rounded. The highest IDs round up to 2^63. */
export function isRounded(value: unknown): boolean {
  return typeof value === 'number' && value >= 2 ** 53 && value <= 2 ** 63;
}

export function refuseRounded(parameters: unknown[]): void {
  const index = parameters.findIndex((parameter) => someValue(parameter, isRounded));
  if (index < 0) return;
  throw new SnowflakeError(
    'ROUNDED_ID',
    `Parameter ${index + 1} of a statement holds a number of 2^53 or more. An ID of that size has ` +
      'already been rounded, so pass IDs as strings or bigints. If it is no ID, pass it as text.',
  );
}

/** Whether the column is made for fractions, and so holds no IDs. `numeric(20)` may hold them. */
export function holdsFractions({ type, precision, scale }: ColumnMetadata): boolean {
  if (typeof type !== 'string') return false;
  if (/^(dec|numeric|fixed)/.test(type)) return precision == null || Boolean(scale);
  return /^(float|double|real|money)/.test(type);
}

/** Gets a value for such a column past `refuseRounded`. The server reads the text as the number. */
export function largeNumbersAsText(parameter: unknown): unknown {
  return mapValues(parameter, (value) => (isRounded(value) ? String(value) : value));
}
