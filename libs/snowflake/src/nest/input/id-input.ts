import { SnowflakeError } from '../../id/error.js';
import { toId } from '../../id/to-id.js';
import type { OpaqueId } from '../../opaque/opaque-id.js';

/** The form in which the app receives an ID. */
export type IdType = 'bigint' | 'string';

const TYPES = new Map<unknown, IdType>().set(String, 'string').set(BigInt, 'bigint');

export interface OpaqueOption {
  /** The kind of opaque ID that clients see in place of plain digits. Default: none. */
  opaque?: OpaqueId;
}

/** Gives the `opaque` option. A circular import can leave it undefined, which must not mean "none". */
export function opaqueOption(options: OpaqueOption): OpaqueId | undefined {
  if (!('opaque' in options) || typeof options.opaque?.parse === 'function') return options.opaque;
  throw new SnowflakeError(
    'INVALID_OPTION',
    '`opaque` must be what opaqueId() returned. If it is undefined here, look for a circular import.',
  );
}

/** How OpenAPI and JSON Schema describe an ID. */
export function idJsonSchema(opaque?: OpaqueId): { type: 'string'; pattern: string } {
  return { type: 'string', pattern: opaque?.pattern.source ?? '^[0-9]{1,19}$' };
}

/** Gives the ID, or the reason why the value is not one. Leading zeros go: `'007'` gives `'7'`. */
export function tryReadId(
  value: unknown,
  type: IdType,
  opaque?: OpaqueId,
): { id: bigint | string; problem?: undefined } | { id?: undefined; problem: string } {
  try {
    const id = opaque ? opaque.parse(value as string) : toId(value);
    return { id: type === 'string' ? id.toString() : id };
  } catch (error) {
    // A missing secret is the app's fault, and not the client's.
    if (error instanceof SnowflakeError && error.code === 'INVALID_ID')
      return { problem: error.message };
    throw error;
  }
}

/** Gives the `type` option if there is one, and otherwise the type that the compiler recorded. */
export function resolveIdType(name: string, option: IdType | undefined, declared: unknown): IdType {
  const type = option ?? TYPES.get(declared);
  if ((type === 'string' || type === 'bigint') && declared !== Number) return type;
  throw new SnowflakeError(
    'INVALID_ARGUMENT',
    declared === Number
      ? `${name} is declared as a number, which rounds an ID. Declare it as a string or a bigint.`
      : `The type of ${name} cannot be read as 'bigint' or 'string'. Name it with the \`type\` ` +
          "option: { type: 'string' } or { type: 'bigint' }.",
  );
}
