import type { EntityManager, EntityTarget, ObjectLiteral } from 'typeorm';
import { snowflakeEntities } from '../id-columns.js';

type Write = (
  this: EntityManager,
  target: EntityTarget<ObjectLiteral>,
  criteria: unknown,
  ...rest: unknown[]
) => unknown;

/** `delete(id)`, `update(id, …)` and their kin take a bare bigint for empty criteria. */
export function aroundCriteria(write: Write): Write {
  return function (target, criteria, ...rest) {
    const { connection: dataSource } = this;
    const ours =
      [criteria].flat().some((id) => typeof id === 'bigint') &&
      dataSource.hasMetadata(target) &&
      snowflakeEntities.has(dataSource.getMetadata(target));
    return write.call(this, target, ours ? asText(criteria) : criteria, ...rest);
  };
}

function asText(criteria: unknown): unknown {
  if (Array.isArray(criteria)) return criteria.map(asText);
  return typeof criteria === 'bigint' ? String(criteria) : criteria;
}
