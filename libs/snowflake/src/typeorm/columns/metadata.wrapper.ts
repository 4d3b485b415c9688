import type { DataSource, EntityMetadata, ObjectLiteral } from 'typeorm';
import { readIdsExactly } from '../reading/exact-reads.js';
import { claimBeforeTransactions } from '../start-up/claim-before-transactions.js';
import { checkShadowing } from './check-shadowing.js';
import { describeEntity } from './describe-entity.js';
import { type ColumnMetadata, type IdColumn, snowflakeEntities } from './id-columns.js';
import { IdTransformer, specOf } from './id-transformer.js';
import { asType } from './id-value.js';

type Validate = (
  this: unknown,
  tables: EntityMetadata[],
  driver: { connection?: DataSource },
) => void;
type Hash = (this: unknown, relation: EntityMetadata['relations'][0], ids: ObjectLiteral) => string;

/**
 * Finds and prepares the Snowflake columns when TypeORM validates its entities, which is before any
 * migration or query.
 *
 * An earlier step would not do. Entities that TypeORM loads from a glob install the wrappers as
 * they load, and by then the earlier steps have begun.
 */
export function aroundValidation(validate: Validate): Validate {
  return function (tables, driver) {
    validate.call(this, tables, driver);
    // `tables` leaves out views, so the full list is read from the DataSource. The MongoDB driver
    // has no `connection`, but it has no views either.
    const entities = driver.connection?.entityMetadatas ?? tables;
    checkShadowing(entities);
    for (const metadata of entities) {
      const entity = describeEntity(metadata);
      if (!entity) continue;
      snowflakeEntities.set(metadata, entity);
      readIdsExactly(entity.dataSource);
      claimBeforeTransactions(entity.dataSource);
      for (const id of entity.columns) adapt(id, entity.dataSource);
      for (const { column } of entity.generated) {
        if (column.referencedColumn) preferOwnValue(column);
      }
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
 * TypeORM compares IDs with `===`, so '123' and 123n would be different rows. It gets IDs from
 * users, from entities and from raw rows. These overrides convert them all to the property's type.
 * They change this one column object only.
 */
function adapt({ column, type, owner }: IdColumn, dataSource: DataSource): void {
  const original = Object.getPrototypeOf(column) as typeof column;
  const typed = (value: unknown): unknown => asType(type, value, owner);

  const generated = specOf(column.transformer)?.generated ?? false;
  const { unsigned } = column;
  column.transformer = new IdTransformer({ type, owner, generated, dataSource, unsigned });
  column.getEntityValue = (entity, transform) => {
    const value: unknown = original.getEntityValue.call(column, entity, transform);
    return transform ? value : typed(value);
  };
  // TypeORM turns any value of a counted bigint column into text, even `undefined`.
  const uncounted = Object.create(column, { generationStrategy: {} }) as ColumnMetadata;
  column.createValueMap = (value, useDatabaseName) =>
    original.createValueMap.call(uncounted, typed(value), useDatabaseName);
  column.compareEntityValue = (entity, value) => column.getEntityValue(entity) === typed(value);
  // A join column with no property of its own needs no more: TypeORM reads its value through the
  // referenced column.
  if (column.isVirtual) return;
  column.getEntityValueMap = (entity) => {
    const map = original.getEntityValueMap.call(column, entity) as ObjectLiteral | undefined;
    const value: unknown = map && column.getEntityValue(map);
    if (map && value !== undefined) column.setEntityValue(map, value);
    return map;
  };
}

/**
 * If a key is part of a foreign key, TypeORM reads it from the related entity. That entity may be
 * new and have no key yet. So this makes TypeORM look at the entity's own property first.
 */
function preferOwnValue(column: ColumnMetadata): void {
  const original = Object.getPrototypeOf(column) as ColumnMetadata;
  const unrelated = Object.create(column, {
    referencedColumn: {},
    relationMetadata: {},
  }) as ColumnMetadata;
  const read = column.getEntityValue.bind(column);
  const readMap = column.getEntityValueMap.bind(column);
  const ownPart = (entity: ObjectLiteral): ObjectLiteral =>
    (entity && original.getEntityValueMap.call(unrelated, entity)) ?? entity;
  column.getEntityValue = (entity, transform): unknown => read(ownPart(entity), transform);
  column.getEntityValueMap = (entity) => readMap(ownPart(entity));
  // After saving a relation as null, TypeORM sets all its columns to null. The ID must stay.
  column.setEntityValue = (entity, value) => {
    if (value !== null) original.setEntityValue.call(column, entity, value);
  };
}
