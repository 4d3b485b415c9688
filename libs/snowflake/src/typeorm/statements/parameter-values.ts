import type { OpaqueId } from '../../opaque/opaque-id.js';

/** A parameter that reaches the server as the digits of an ID, and that logs show as `shown`. */
export class Digits {
  readonly #digits: string | undefined;

  /** With no digits, it is a null. */
  constructor(
    digits: string | undefined,
    readonly shown: unknown,
  ) {
    this.#digits = digits;
  }

  toPostgres(): string | undefined {
    return this.#digits;
  }

  /** MySQL's drivers write this into the SQL with no quotes. Older ones would quote a bigint. */
  toSqlString(): string {
    return this.#digits ?? INTEGER_NULL;
  }

  toString(): string {
    return String(this.shown);
  }

  toJSON(): unknown {
    return typeof this.shown === 'bigint' ? String(this.shown) : this.shown;
  }
}

/** Decrypts opaque text for the driver. Logs and errors still show the text. */
export function opaqueParameter(kind: OpaqueId, value: unknown): Digits {
  if (value instanceof Digits) return value;
  if (value == null) return new Digits(undefined, null);
  if (typeof value === 'bigint') return new Digits(String(value), kind.encode(value));
  return new Digits(String(kind.parse(value as string)), value);
}

/** On MySQL, a plain NULL makes BETWEEN compare doubles. */
export const INTEGER_NULL = 'CAST(NULL AS SIGNED)';

/** Converts a parameter, or each item if it is a list. */
export function mapValues(parameter: unknown, convert: (value: unknown) => unknown): unknown {
  if (!Array.isArray(parameter)) return convert(parameter);
  return parameter.map((item) => mapValues(item, convert));
}

/** Tests a parameter, or each item if it is a list. */
export function someValue(parameter: unknown, test: (value: unknown) => boolean): boolean {
  return Array.isArray(parameter) ? parameter.some((it) => someValue(it, test)) : test(parameter);
}
