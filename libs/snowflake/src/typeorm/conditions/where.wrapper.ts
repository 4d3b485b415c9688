import { type EntityMetadata, InstanceChecker, type ObjectLiteral } from 'typeorm';
import type { QueryExpressionMap } from 'typeorm/query-builder/QueryExpressionMap.js';
import { invalidArgument } from '../../id/error.js';
import { mainTableOf, snowflakeEntities } from '../columns/id-columns.js';
import { specOf } from '../columns/id-transformer.js';
import { asType } from '../columns/id-value.js';

interface Builder {
  expressionMap: QueryExpressionMap;
}

type BuildWhere = (
  this: Builder,
  where: unknown,
  metadata: EntityMetadata,
  alias: string,
  embedPrefix?: string,
) => string;
type GetPredicates = (this: Builder, where: unknown) => unknown;
type Link = (this: Builder, added: unknown, removed: unknown) => Promise<void>;

/**
 * Checks the `where` of find options. TypeORM calls it again for each relation and embedded object.
 */
export function aroundFindWhere(build: BuildWhere): BuildWhere {
  return function (where, metadata, alias, embedPrefix) {
    if (snowflakeEntities.has(metadata)) {
      refuseBareId(where, metadata);
      transformRelationOperators(where as ObjectLiteral, metadata, embedPrefix);
    }
    return build.call(this, where, metadata, alias, embedPrefix);
  };
}

/** Checks the `where()` of a query builder. */
export function aroundBuilderWhere(getPredicates: GetPredicates): GetPredicates {
  return function (where) {
    const table = mainTableOf(this.expressionMap);
    if (table) refuseBareId(where, table.metadata);
    return getPredicates.call(this, where);
  };
}

/** `addAndRemove` removes first. So the IDs to add are checked here, before any link is changed. */
export function aroundLink(link: Link): Link {
  return async function (added, removed) {
    const {
      junctionEntityMetadata: junction,
      isOwning,
      inverseEntityMetadata,
    } = this.expressionMap.relationMetadata;
    const [key] = junction
      ? junction[isOwning ? 'inverseColumns' : 'ownerColumns'].map((it) => it.referencedColumn!)
      : inverseEntityMetadata.primaryColumns;
    for (const id of [added].flat()) {
      if (typeof id === 'object') key.getEntityValue(id as ObjectLiteral);
      else key.createValueMap(id);
    }
    return link.call(this, added, removed);
  };
}

/** TypeORM reads a bare bigint or number as an empty condition, which matches every row. */
function refuseBareId(where: unknown, { name, primaryColumns }: EntityMetadata): void {
  if (!['bigint', 'number', 'string'].includes(typeof where)) return;
  asType('string', where, name);
  throw invalidArgument(
    `A condition on ${name} is a bare value, where TypeORM needs an object. Name the property ` +
      `that it is for, as in { ${primaryColumns[0]?.propertyName ?? 'id'}: value }.`,
  );
}

/**
 * Applies the ID column's transformer to a condition such as `{ author: In(ids) }`, which TypeORM
 * does not do.
 */
function transformRelationOperators(
  where: ObjectLiteral,
  metadata: EntityMetadata,
  embedPrefix: string | undefined,
): void {
  for (const key in where) {
    const value: unknown = where[key];
    if (!InstanceChecker.isFindOperator(value)) continue;
    const path = embedPrefix ? `${embedPrefix}.${key}` : key;
    const relation = metadata.findRelationWithPropertyPath(path);
    const transformer = relation?.isWithJoinColumn && relation.joinColumns[0]?.transformer;
    if (transformer && specOf(transformer)) value.transformValue(transformer);
  }
}
