import { invalidArgument, SnowflakeError } from '../../id/error.js';
import { toId } from '../../id/to-id.js';
import type { OpaqueId } from '../../opaque/opaque-id.js';

/** The form in which the app receives an ID. */
export type IdType = 'bigint' | 'string';

const TYPES = new Map<unknown, IdType>().set(String, 'string').set(BigInt, 'bigint');

/** How OpenAPI and JSON Schema describe an ID. */
export function idJsonSchema(opaque?: OpaqueId): { type: 'string'; pattern: string } {
  return { type: 'string', pattern: opaque?.pattern.source ?? '^[0-9]{1,19}$' };
}

/**
 * Gives the ID, or the reason why the value is not one. Leading zeros are dropped. An opaque ID
 * keeps its text if `type` is 'string', and becomes the plain ID if `type` is 'bigint'.
 */
export function tryReadId(
  value: unknown,
  type: IdType,
  opaque?: OpaqueId,
): { id: bigint | string; problem?: undefined } | { id?: undefined; problem: string } {
  if (opaque && value === undefined) return { problem: 'The ID is missing.' };
  try {
    const id = opaque ? opaque.parse(value as string) : toId(value);
    if (type === 'bigint') return { id };
    return { id: opaque ? (value as string) : id.toString() };
  } catch (error) {
    // Any other error, such as a missing secret, is the app's fault and not the client's.
    if (!(error instanceof SnowflakeError) || error.code !== 'INVALID_ID') throw error;
    return { problem: error.message };
  }
}

/** Gives the `type` option if there is one, and otherwise the type that the compiler recorded. */
export function resolveIdType(name: string, option: IdType | undefined, declared: unknown): IdType {
  const type = option ?? TYPES.get(declared);
  if ((type === 'string' || type === 'bigint') && declared !== Number) return type;
  throw invalidArgument(
    declared === Number
      ? `${name} is declared as a number, which rounds an ID. Declare it as a string or a bigint.`
      : `The type of ${name} cannot be read as 'bigint' or 'string'. Name it with the \`type\` ` +
          "option: { type: 'string' } or { type: 'bigint' }.",
  );
}
