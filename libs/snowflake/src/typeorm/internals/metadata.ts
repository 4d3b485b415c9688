import type { DataSource, Driver, EntityMetadata, ObjectLiteral } from 'typeorm';
import { checkShadowing } from '../check-shadowing.js';
import { describeEntity } from '../describe-entity.js';
import { type IdColumn, snowflakeEntities } from '../id-columns.js';
import { IdTransformer, specOf } from '../id-transformer.js';
import { asType } from '../id-value.js';

type Validate = (this: unknown, entities: EntityMetadata[], driver: Driver) => void;
type Hash = (this: unknown, relation: EntityMetadata['relations'][0], ids: ObjectLiteral) => string;

/** Validation follows the loading of entities, and precedes migrations and every query. */
export function aroundValidation(validate: Validate): Validate {
  return function (entities, driver) {
    validate.call(this, entities, driver);
    checkShadowing(entities);
    for (const metadata of entities) {
      const entity = describeEntity(metadata);
      if (!entity) continue;
      snowflakeEntities.set(metadata, entity);
      for (const id of entity.columns) adapt(id, entity.dataSource);
    }
  };
}

/** TypeORM matches relation IDs to entities with `JSON.stringify`, which throws on a bigint. */
export function aroundHash(hash: Hash): Hash {
  return function (relation, ids) {
    const ours = snowflakeEntities.has(relation.entityMetadata);
    return hash.call(this, relation, ours ? withoutBigInts(ids) : ids);
  };
}

function withoutBigInts(ids: ObjectLiteral): ObjectLiteral {
  const copy = { ...ids };
  for (const key in copy) if (typeof copy[key] === 'bigint') copy[key] = String(copy[key]);
  return copy;
}

/**
 * TypeORM compares IDs with `===`, and gets them from users, from entities and from raw rows. These
 * overrides, on this one column object, give them all the type of the property.
 */
function adapt({ column, type, owner }: IdColumn, dataSource: DataSource): void {
  const original = Object.getPrototypeOf(column) as typeof column;
  const typed = (value: unknown): unknown => asType(type, value, owner);

  const generated = specOf(column.transformer)?.generated ?? false;
  column.transformer = new IdTransformer({ type, owner, generated, dataSource });
  column.getEntityValue = (entity, transform) => {
    const value: unknown = original.getEntityValue.call(column, entity, transform);
    return transform ? value : typed(value);
  };
  column.createValueMap = (value, useDatabaseName) =>
    original.createValueMap.call(column, typed(value), useDatabaseName);
  column.compareEntityValue = (entity, value) => column.getEntityValue(entity) === typed(value);
  // The map of a join column with no property of its own is read through the referenced column.
  if (column.isVirtual) return;
  column.getEntityValueMap = (entity) => {
    const map = original.getEntityValueMap.call(column, entity) as ObjectLiteral | undefined;
    const value: unknown = map && column.getEntityValue(map);
    if (map && value !== undefined) column.setEntityValue(map, value);
    return map;
  };
}
