import type { EntityManager, EntityTarget, ObjectLiteral } from 'typeorm';
import { SnowflakeError } from '../../id/error.js';
import { specOf } from '../columns/id-transformer.js';
import { isOpaque } from '../columns/id-value.js';
import { dataSourceOf } from '../dialect.js';

type Aggregate = (
  this: EntityManager,
  target: EntityTarget<ObjectLiteral>,
  property: string,
  ...rest: unknown[]
) => Promise<number | null>;

/** `maximum('id')` and its like pass the result through `parseFloat`. */
export function aroundAggregate(aggregate: Aggregate): Aggregate {
  return async function (target, property, ...rest) {
    const result = await aggregate.call(this, target, property, ...rest);
    const column = dataSourceOf(this)
      .getMetadata(target)
      .findColumnWithPropertyPathStrict(property);
    const spec = specOf(column?.transformer);
    const isExact = Number(result) <= Number.MAX_SAFE_INTEGER;
    if (!spec || (isExact && !isOpaque(spec.type))) return result;
    throw new SnowflakeError(
      'ROUNDED_ID',
      `An aggregate of ${spec.owner} is a number, which cannot hold this ID. For the highest or lowest ` +
        `ID, find one row with \`order: { ${property}: 'DESC' }\` or 'ASC'.`,
    );
  };
}
