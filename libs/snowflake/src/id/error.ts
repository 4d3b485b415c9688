/** The codes which mean that no ID can be issued now. Over HTTP they become a 503. */
const UNAVAILABLE_CODES = [
  'LEASE_LAPSED',
  'STORE_UNAVAILABLE',
  'STORE_NOT_SET_UP',
  'WORKER_ID_TAKEN',
  'WORKER_ID_IN_USE',
  'POOL_EXHAUSTED',
  'CLOCK_ROLLBACK',
  'CLOCK_STALLED',
  'CLOCK_SKEW',
  'LAYOUT_EXHAUSTED',
  'CLOSED',
] as const;

export type SnowflakeErrorCode =
  | (typeof UNAVAILABLE_CODES)[number]
  | 'INVALID_ID'
  | 'INVALID_TIME'
  | 'INVALID_ARGUMENT'
  | 'INVALID_OPTION'
  | 'INVALID_LAYOUT'
  | 'INVALID_COLUMN'
  | 'LAYOUT_MISMATCH'
  | 'BAD_RECORD'
  | 'NO_STORE'
  | 'NO_GENERATOR'
  | 'ROUNDED_ID'
  | 'UNSAFE_SCHEMA_CHANGE'
  | 'UNSUPPORTED';

/** Any object with this property passes `instanceof SnowflakeError`. */
export const ERROR_BRAND = Symbol.for('nestjs-snowflake-id.error');

/** The package's only error class. `code` is stable, and the message gives cause and remedy. */
export class SnowflakeError extends Error {
  readonly code: SnowflakeErrorCode;

  constructor(code: SnowflakeErrorCode, message: string, options?: { cause?: unknown }) {
    super(message, options);
    this.code = code;
  }

  /** Whether the error means that the generator cannot issue, rather than that input was bad. */
  get unavailable(): boolean {
    return (UNAVAILABLE_CODES as readonly string[]).includes(this.code);
  }

  // One process can load both the ESM and the CommonJS copy of this class. Each copy must recognise
  // the other's errors.
  static override [Symbol.hasInstance](value: unknown): value is SnowflakeError {
    return typeof value === 'object' && value !== null && ERROR_BRAND in value;
  }
}

Object.defineProperties(SnowflakeError.prototype, {
  name: { value: 'SnowflakeError', writable: true },
  [ERROR_BRAND]: { value: true },
});

export function invalidOption(message: string): SnowflakeError {
  return new SnowflakeError('INVALID_OPTION', message);
}

export function invalidArgument(message: string): SnowflakeError {
  return new SnowflakeError('INVALID_ARGUMENT', message);
}
