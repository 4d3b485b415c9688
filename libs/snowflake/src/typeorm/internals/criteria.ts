import type { EntityManager, EntityTarget, ObjectLiteral } from 'typeorm';
import { snowflakeEntities } from '../id-columns.js';

type Write = (
  this: EntityManager,
  target: EntityTarget<ObjectLiteral>,
  criteria: unknown,
  ...rest: unknown[]
) => unknown;
type Quote = (this: unknown, criteria: unknown) => string;

/**
 * `delete(id)`, `update(id, …)` and their kin take a bare bigint for a condition with no properties.
 * Up to TypeORM 0.3.30 that matches every row; later releases refuse it.
 */
export function aroundCriteria(write: Write): Write {
  return function (target, criteria, ...rest) {
    const { connection: dataSource } = this;
    const ours =
      dataSource.hasMetadata(target) && snowflakeEntities.has(dataSource.getMetadata(target));
    if (!ours) return write.call(this, target, criteria, ...rest);
    // Some releases would throw our refusal of a rounded number, where callers expect a rejection.
    return new Promise((resolve) => resolve(write.call(this, target, asText(criteria), ...rest)));
  };
}

function asText(criteria: unknown): unknown {
  if (Array.isArray(criteria)) return criteria.map(asText);
  return typeof criteria === 'bigint' ? String(criteria) : criteria;
}

/** `EntityNotFoundError` quotes the condition as JSON, or as "[object Object]" if it has a bigint. */
export function aroundQuote(quote: Quote): Quote {
  return function (criteria) {
    try {
      return quote.call(this, JSON.parse(JSON.stringify(criteria, (_, value) => asText(value))));
    } catch {
      return quote.call(this, criteria);
    }
  };
}
