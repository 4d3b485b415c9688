import type { InsertResult, ObjectLiteral, QueryRunner } from 'typeorm';
import type { QueryExpressionMap } from 'typeorm/query-builder/QueryExpressionMap.js';
import { SnowflakeError } from '../../id/error.js';
import { assignIds, unassignIds } from '../assign-ids.js';
import { idsOf, setIds, type SnowflakeEntity, snowflakeEntities } from '../id-columns.js';
import { type Insertion, matchRows } from '../match-rows.js';
import { conflictOf } from './conflict.js';

interface Builder {
  expressionMap: QueryExpressionMap;
  getValueSets(): ObjectLiteral[];
}

interface Updator {
  expressionMap: QueryExpressionMap;
  queryRunner: QueryRunner;
}

type Execute = (this: Builder) => Promise<InsertResult>;
type Update = (this: Updator, result: InsertResult, entities: ObjectLiteral[]) => Promise<void>;

/** The inserts that are running, by the one object that both wrappers can see. */
const running = new WeakMap<QueryExpressionMap, Insertion>();

/** Every insert ends here: `insert()`, `upsert()`, the query builder, and `save()` too. */
export function aroundInsert(execute: Execute): Execute {
  return function () {
    const alias = this.expressionMap.mainAlias;
    const table = alias?.hasMetadata ? snowflakeEntities.get(alias.metadata) : undefined;
    return table?.generated.length ? insertWithIds(this, table, execute) : execute.call(this);
  };
}

async function insertWithIds(
  builder: Builder,
  table: SnowflakeEntity,
  execute: Execute,
): Promise<InsertResult> {
  const query = builder.expressionMap;
  if (query.insertFromSelect) {
    checkSelectSuppliesIds(query, table);
    return execute.call(builder);
  }
  const { metadata } = query.mainAlias!;
  const entities = distinct(builder.getValueSets());
  const conflict = conflictOf(query, entities.length);
  const assigned = await assignIds(entities.map((entity) => ({ metadata, entity })));
  const uncertain =
    conflict !== undefined ||
    entities.some((entity) => idsOf(table, entity).some((id) => typeof id === 'function'));
  const insertion = { ...table, metadata, assigned, conflict, uncertain };

  const { valuesSet, insertColumns, onUpdate, returning, updateEntity } = query;
  query.valuesSet = entities;
  writeIds(query, insertion);
  if (uncertain) returnIds(query, table);
  running.set(query, insertion);
  try {
    return await execute.call(builder);
  } catch (error) {
    unassignIds(assigned);
    throw error;
  } finally {
    running.delete(query);
    Object.assign(query, { valuesSet, insertColumns, onUpdate, returning, updateEntity });
  }
}

/** An object that is listed twice stands for two rows, which need an ID each. */
function distinct(entities: ObjectLiteral[]): ObjectLiteral[] {
  const seen = new Set<ObjectLiteral>();
  return entities.map((entity) => {
    if (seen.has(entity))
      return Object.assign(Object.create(Object.getPrototypeOf(entity)), entity);
    seen.add(entity);
    return entity;
  });
}

/** Puts the IDs into the INSERT, and keeps them out of the UPDATE of a row that exists. */
function writeIds(query: QueryExpressionMap, { generated, assigned, conflict }: Insertion): void {
  const columns = generated.map(({ column }) => column);
  if (query.insertColumns.length > 0) {
    query.insertColumns = [...query.insertColumns, ...columns.map((it) => it.propertyPath)];
  }
  if (!query.onUpdate?.overwrite) return;
  const kept = columns
    .filter((column) => column.isPrimary || assigned.some((it) => it.column === column))
    .filter((column) => !conflict?.columns.includes(column))
    .map((column) => column.databaseName);
  const overwrite = query.onUpdate.overwrite.filter((name) => !kept.includes(name));
  if (overwrite.length === query.onUpdate.overwrite.length) return;
  // With nothing to overwrite, TypeORM 0.3 would leave out the whole clause.
  if (overwrite.length === 0) overwrite.push(...conflict!.columns.map((it) => it.databaseName));
  query.onUpdate = { ...query.onUpdate, overwrite };
}

function returnIds(query: QueryExpressionMap, { dataSource, generated }: SnowflakeEntity): void {
  const { driver } = dataSource;
  query.updateEntity = true;
  if (!driver.isReturningSqlSupported('insert')) return;
  const wanted = query.returning || [];
  query.returning =
    typeof wanted === 'string'
      ? [wanted, ...generated.map(({ column }) => driver.escape(column.databaseName))].join(', ')
      : [...new Set([...wanted, ...generated.map(({ column }) => column.propertyPath)])];
}

function checkSelectSuppliesIds(query: QueryExpressionMap, { generated }: SnowflakeEntity): void {
  const { insertColumns } = query;
  const missing = generated.find(({ column }) => !insertColumns.includes(column.propertyPath));
  if (insertColumns.length === 0 || !missing) return;
  throw new SnowflakeError(
    'UNSUPPORTED',
    `${missing.owner} cannot get IDs in INSERT … SELECT, whose rows never leave the database. ` +
      'Select a value for it, or load the rows and insert those.',
  );
}

/**
 * TypeORM copies the nth returned row into the nth entity. That is wrong once a row is skipped, so
 * it is handed the rows in their true places. This runs before the after-insert listeners.
 */
export function aroundEntityUpdate(update: Update): Update {
  return function (result, entities) {
    const insertion = running.get(this.expressionMap);
    if (!insertion) return update.call(this, result, entities);
    return updateWithIds(this, insertion, result, entities, update);
  };
}

async function updateWithIds(
  updator: Updator,
  insertion: Insertion,
  result: InsertResult,
  entities: ObjectLiteral[],
  update: Update,
): Promise<void> {
  const raw: unknown = result.raw;
  let ids = entities.map((entity): unknown[] | undefined => idsOf(insertion, entity));
  if (insertion.uncertain) {
    const matches = await matchRows(insertion, entities, raw, updator.queryRunner);
    ids = matches.map((match) => match.ids);
    ids.forEach((found, index) => found && setIds(insertion, entities[index], found));
    if (Array.isArray(raw)) result.raw = matches.map((match) => match.returned);
  }
  await update.call(updator, result, entities);
  result.raw = raw;
  // Without RETURNING, TypeORM has just reloaded the keys, in whatever order the rows came.
  entities.forEach((entity, index) => {
    setIds(insertion, entity, ids[index]);
    if (ids[index]) setIds(insertion, result.generatedMaps[index], ids[index]);
    result.identifiers[index] = insertion.metadata.getEntityIdMap(entity)!;
  });
}
