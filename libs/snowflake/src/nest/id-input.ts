import { SnowflakeError } from '../id/error.js';
import { toId } from '../id/to-id.js';

/** The form in which the app receives an ID. */
export type IdType = 'bigint' | 'string';

/** How OpenAPI and JSON Schema describe an ID. */
export const ID_JSON_SCHEMA = { type: 'string', pattern: '^[0-9]{1,19}$' } as const;

/** Throws INVALID_ID with the cause. A string is canonical: `'007'` gives `'7'`. */
export function readId(value: unknown, type: IdType): bigint | string {
  const id = toId(value);
  return type === 'string' ? id.toString() : id;
}

/** `readId` for validators, which report a problem rather than throw it. */
export function tryReadId(
  value: unknown,
  type: IdType,
): { id: bigint | string; problem?: undefined } | { id?: undefined; problem: string } {
  try {
    return { id: readId(value, type) };
  } catch (error) {
    if (error instanceof SnowflakeError) return { problem: error.message };
    throw error;
  }
}

/** The `type` option, or else what suits the TypeScript type of the parameter or property. */
export function resolveIdType(option: IdType | undefined, declared?: unknown): IdType {
  if (option !== undefined && option !== 'bigint' && option !== 'string') {
    throw new SnowflakeError(
      'INVALID_OPTION',
      `The option "type" is ${String(option)}. Use 'bigint' or 'string'.`,
    );
  }
  if (declared === Number) {
    throw new SnowflakeError(
      'INVALID_ARGUMENT',
      'An ID is declared as a number, which rounds it. Declare it as a string or a bigint.',
    );
  }
  return option ?? (declared === String ? 'string' : 'bigint');
}
