import type { ObjectLiteral, QueryRunner } from 'typeorm';
import type { SnowflakeEntity } from '../../columns/id-columns.js';
import { keyOf } from './hand-out.js';

/** Each key adds an OR to the query, and SQLite allows an expression only 1,000 levels deep. */
const KEYS_PER_QUERY = 500;

/** Reads the columns that the database may have filled, such as a creation date. */
export async function loadDefaults(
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
      // An instance of the class would have initial values, which would overwrite the entity's.
      .setOption('create-pojo')
      .getMany();
    for (const row of loaded) rows.set(primaryKeyOf(row), row);
  }
  return new Map(entities.map((entity) => [entity, rows.get(primaryKeyOf(entity))]));
}
