import { isObject } from './schema-types.js';
import { stringifyBigints } from './stringify-bigints.js';

/**
 * Converts an event's data or a stream's chunk. Nest writes a string with no quotes, which a
 * client would parse as a number. So a bare ID is wrapped in an object, which Nest writes as JSON.
 */
export function convertBody(body: unknown): unknown {
  const converted = stringifyBigints(body);
  const becameString = converted !== body && typeof converted === 'string';
  return becameString ? { toJSON: () => converted } : converted;
}

export function convertServerSentEvent(event: unknown): unknown {
  if (typeof event === 'bigint') return { data: convertBody(event) };
  if (!isObject(event)) return event;
  // The fields are named one by one, because a spread would miss the getters of a class.
  const { type, id, retry, comment, data } = event;
  return { type, id: stringifyBigints(id), retry, comment, data: convertBody(data) };
}
