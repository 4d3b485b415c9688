import type { EntityManager, EntityTarget, ObjectLiteral } from 'typeorm';

type Write = (
  this: EntityManager,
  target: EntityTarget<ObjectLiteral>,
  criteria: unknown,
  ...rest: unknown[]
) => unknown;
type Quote = (this: unknown, criteria: unknown) => string;

/**
 * Turns a bare bigint into text for `delete(id)`, `update(id, …)`, `softDelete` and `restore`.
 * TypeORM would read the bigint as an empty condition. Up to 0.3.30 that matches every row, and
 * later releases refuse it. This covers every entity, since our pipe hands out bigints for any.
 */
export function aroundCriteria(write: Write): Write {
  return function (target, criteria, ...rest) {
    // Some releases would throw our error for a rounded number at once. Callers expect a rejected
    // promise.
    return new Promise((resolve) => resolve(write.call(this, target, asText(criteria), ...rest)));
  };
}

function asText(criteria: unknown): unknown {
  if (Array.isArray(criteria)) return criteria.map(asText);
  return typeof criteria === 'bigint' ? String(criteria) : criteria;
}

/**
 * `EntityNotFoundError` quotes the condition as JSON. With a bigint in it, the message would say
 * only "[object Object]".
 */
export function aroundQuote(quote: Quote): Quote {
  return function (criteria) {
    try {
      return quote.call(this, JSON.parse(JSON.stringify(criteria, (_, value) => asText(value))));
    } catch {
      return quote.call(this, criteria);
    }
  };
}
