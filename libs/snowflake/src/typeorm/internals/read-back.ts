import type { InsertResult, ObjectLiteral, QueryRunner } from 'typeorm';
import type { QueryExpressionMap } from 'typeorm/query-builder/QueryExpressionMap.js';
import { countedRows } from '../counted-rows.js';
import { findRows } from '../find-rows.js';
import { keyOf } from '../hand-out-rows.js';
import { idsOf, setIds, type SnowflakeEntity } from '../id-columns.js';
import type { Insertion } from '../insertion.js';
import { keyColumnsOf } from '../look-up-rows.js';

/** The part of `ReturningResultsEntityUpdator` that is used here. */
export interface Updator {
  expressionMap: QueryExpressionMap;
  queryRunner: QueryRunner;
}

/** A key is one term of an OR, and SQLite allows 1,000 levels of those. */
const KEYS_PER_QUERY = 500;

/**
 * Gives the entities their keys and default values, on a database that has no RETURNING.
 *
 * TypeORM would select the rows and copy the nth row into the nth entity. But rows come in the
 * order of their keys, so an entity with a supplied or an older ID would get another row's values.
 */
export async function readBack(
  updator: Updator,
  insertion: Insertion,
  result: InsertResult,
): Promise<void> {
  const { table, entities } = insertion;
  const { metadata } = table;
  const { manager } = updator.queryRunner;
  const keys = replyTellsKeys(insertion, result)
    ? keysInReply(updator, insertion, result)
    : await keysInDatabase(updator, insertion);

  entities.forEach((entity, index) => {
    if (keys[index]) manager.merge(metadata.target, entity, keys[index]);
    else setIds(table, entity);
  });
  const stored = entities.filter((entity, index) => keys[index] && metadata.hasId(entity));
  const defaults = await loadDefaults(table, stored, updator.queryRunner);

  entities.forEach((entity, index) => {
    const values = defaults.get(entity) ?? {};
    const generated = manager.merge(metadata.target, keys[index] ?? {}, values);
    manager.merge(metadata.target, entity, values);
    result.generatedMaps.push(generated);
    result.identifiers.push(metadata.getEntityIdMap(entity)!);
  });
}

/** Whether every entity was inserted, with a key that neither SQL nor a column default supplied. */
function replyTellsKeys({ table, entities, conflict }: Insertion, result: InsertResult): boolean {
  const { affectedRows } = Object(result.raw) as { affectedRows?: number };
  if (conflict && (conflict.updates || affectedRows !== entities.length)) return false;
  const given = table.metadata.primaryColumns.filter((column) => !column.isGenerated);
  return entities.every(
    (entity) =>
      given.every((column) => column.getEntityValue(entity) !== undefined) &&
      idsOf(table, entity).every((id) => typeof id !== 'function'),
  );
}

/** The keys that TypeORM knows with no query: those counted from `insertId`, and its own UUIDs. */
function keysInReply(
  { queryRunner: { manager }, expressionMap }: Updator,
  { table, entities }: Insertion,
  { raw }: InsertResult,
): ObjectLiteral[] {
  const { dataSource, metadata } = table;
  const rows = countedRows(table, entities, raw);
  return entities.map((_, index) => {
    const reply: unknown = rows?.[index] ?? raw;
    const counted = dataSource.driver.createGeneratedMap(metadata, reply, index, entities.length);
    const uuids = expressionMap.locallyGenerated[index];
    return manager.merge(metadata.target, counted ?? {}, uuids ?? {});
  });
}

/** An entity that has no row gets `undefined`. */
async function keysInDatabase(
  { queryRunner }: Updator,
  insertion: Insertion,
): Promise<(ObjectLiteral | undefined)[]> {
  const { table, entities } = insertion;
  const { driver } = table.dataSource;
  const wanted = entities.map((entity, index) => ({ entity, index }));
  const rows = await findRows(insertion, wanted, queryRunner);
  const columns = keyColumnsOf(table);
  return entities.map((_, index) => {
    const row = rows.get(index);
    if (!row) return undefined;
    const keys = columns.map((column) =>
      column.createValueMap(driver.prepareHydratedValue(row[column.databaseName], column)),
    );
    return queryRunner.manager.merge(table.metadata.target, {}, ...keys);
  });
}

/** Reads the columns that the database may have filled, such as a creation date. */
async function loadDefaults(
  { metadata, dataSource }: SnowflakeEntity,
  entities: ObjectLiteral[],
  { manager }: QueryRunner,
): Promise<Map<ObjectLiteral, ObjectLiteral | undefined>> {
  const { primaryColumns } = metadata;
  const columns = metadata.getInsertionReturningColumns().filter((it) => !it.isGenerated);
  if (columns.length === 0) return new Map();
  const paths = [...new Set([...primaryColumns, ...columns])].map((it) => `row.${it.propertyPath}`);
  const primaryKeyOf = (row: ObjectLiteral): string =>
    keyOf(
      primaryColumns.map((it) =>
        dataSource.driver.preparePersistentValue(it.getEntityValue(row), it),
      ),
    );

  const rows = new Map<string, ObjectLiteral>();
  for (let start = 0; start < entities.length; start += KEYS_PER_QUERY) {
    const batch = entities.slice(start, start + KEYS_PER_QUERY);
    const loaded = await manager
      .createQueryBuilder<ObjectLiteral>(metadata.target, 'row')
      .select(paths)
      .where(batch.map((entity) => metadata.getEntityIdMap(entity)!))
      .withDeleted()
      // An instance of the class would bring the initial values of its other properties along.
      .setOption('create-pojo')
      .getMany();
    for (const row of loaded) rows.set(primaryKeyOf(row), row);
  }
  return new Map(entities.map((entity) => [entity, rows.get(primaryKeyOf(entity))]));
}
