import { stringifyBigints } from './stringify-bigints.js';

/** For the places where a string is written as it is: there, a bare ID must keep its quotes. */
export function convertBody(body: unknown): unknown {
  const converted = stringifyBigints(body);
  const becameString = converted !== body && typeof converted === 'string';
  return becameString ? { toJSON: () => converted } : converted;
}

export function convertServerSentEvent(event: unknown): unknown {
  if (typeof event === 'bigint') return { data: convertBody(event) };
  if (typeof event !== 'object' || event === null) return event;
  // Named one by one, since they may be getters of a class.
  const { type, id, retry, comment, data } = event as Record<string, unknown>;
  return { type, id: stringifyBigints(id), retry, comment, data: convertBody(data) };
}
