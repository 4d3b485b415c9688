/** What replies need of opaque IDs. Every app loads this file, so it imports no code. */
import type { OpaqueId } from './opaque-id.js';

/** The method of a class with `@Opaque` properties that gives a copy with those encoded. */
export const OPAQUE_COPY = Symbol.for('nestjs-snowflake-id.opaque-copy');

/** The object itself, or a copy if it has `@Opaque` properties. Its `toJSON` sees no plain ID. */
export function withOpaqueIds(value: object): object {
  return (value as { [OPAQUE_COPY]?: () => object })[OPAQUE_COPY]?.() ?? value;
}

/** Encodes an ID or a list of them. A reply may pass here twice, so opaque text stays as it is. */
export function conceal(value: unknown, opaque: OpaqueId): unknown {
  if (value === null || value === undefined) return value;
  if (Array.isArray(value)) return value.map((item) => conceal(item, opaque));
  if (typeof value === 'string' && opaque.pattern.test(value)) return value;
  return opaque.encode(value as bigint | string);
}
