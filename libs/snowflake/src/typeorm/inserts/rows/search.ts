import type { ObjectLiteral, QueryRunner } from 'typeorm';
import type { ColumnMetadata, SnowflakeEntity } from '../../columns/id-columns.js';
import { isMysql, quotedTable } from '../../dialect.js';
import { type Insertion, newIdsOf } from './insertion.js';
import { keyColumnsOf, selectRows, type Search } from './select.js';

/** A line of MySQL's `SHOW INDEX`. */
interface IndexPart {
  Key_name: string;
  Column_name: string | null;
  Non_unique: number | string;
}

type Wanted = Pick<Search, 'index' | 'entity'>;

/**
 * Asks the database for the rows of the wanted entities, after an insert that may have updated or
 * skipped some. The result has the keys of each row that was found, by the entity's index.
 */
export async function searchRows(
  insertion: Insertion,
  wanted: Wanted[],
  queryRunner: QueryRunner,
): Promise<Map<number, ObjectLiteral>> {
  const { table, conflict } = insertion;
  const newIds = newIdsOf(insertion);
  const idColumns = table.generated.map(({ column }) => column);
  const found = new Map<number, ObjectLiteral>();
  const missing = (): Wanted[] => wanted.filter(({ index }) => !found.has(index));

  async function searchBy(
    columnsOf: (entity: ObjectLiteral) => ColumnMetadata[],
    { indexPredicate, latest }: { indexPredicate?: string; latest?: boolean } = {},
  ): Promise<void> {
    const searches = missing().map((it) => ({
      ...it,
      columns: columnsOf(it.entity),
      indexPredicate,
    }));
    for (const [index, rows] of await selectRows(table, searches, queryRunner, { latest })) {
      // If several rows fit, no ID is better than a guess.
      if (rows.length === 1) found.set(index, rows[0]);
    }
  }

  // A row that has a new ID was inserted just now. With RETURNING, such rows are known already.
  if (!table.canReturn) {
    await searchBy((entity) => idColumns.filter((it) => newIds.has(it.getEntityValue(entity))));
  }
  if (conflict?.updates && isMysql(table.dataSource) && missing().length > 0) {
    // MySQL ignores the conflict target. It updates the row that collides on the first unique key.
    for (const key of await uniqueKeysOf(table, queryRunner)) {
      await searchBy((entity) => ifComplete(key, entity), { latest: true });
    }
  }
  if (conflict) await searchBy((entity) => ifComplete(conflict.columns, entity), conflict);
  await searchBy((entity) => {
    const supplied = idColumns.filter(
      (column) => hasValue(column, entity) && !newIds.has(column.getEntityValue(entity)),
    );
    const restOfKey = table.metadata.primaryColumns.filter(
      (column) => !idColumns.includes(column) && column.getEntityValue(entity) != null,
    );
    return supplied.length > 0 ? [...supplied, ...restOfKey] : [];
  });
  return found;
}

/** Searches for every entity, and gives its keys as properties. With no row, it gets `undefined`. */
export async function searchKeys(
  insertion: Insertion,
  queryRunner: QueryRunner,
): Promise<(ObjectLiteral | undefined)[]> {
  const { table, entities } = insertion;
  const { driver } = table.dataSource;
  const wanted = entities.map((entity, index) => ({ entity, index }));
  const rows = await searchRows(insertion, wanted, queryRunner);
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

/** A unique key singles out a row only if the entity has a value for each of its columns. */
function ifComplete(key: ColumnMetadata[], entity: ObjectLiteral): ColumnMetadata[] {
  return key.every((column) => hasValue(column, entity)) ? key : [];
}

function hasValue(column: ColumnMetadata, entity: ObjectLiteral): boolean {
  const value: unknown = column.getEntityValue(entity);
  return (value === undefined ? (column.default ?? null) : value) !== null;
}

/**
 * Reads the table's unique keys from the server. The entity would not show the order in which they
 * are checked, or a key that only a migration declares.
 */
async function uniqueKeysOf(
  { metadata }: SnowflakeEntity,
  queryRunner: QueryRunner,
): Promise<ColumnMetadata[][]> {
  const parts: IndexPart[] = await queryRunner.query(`SHOW INDEX FROM ${quotedTable(metadata)}`);
  const names = new Set(parts.filter((it) => Number(it.Non_unique) === 0).map((it) => it.Key_name));
  const columnOf = ({ Column_name: name }: IndexPart): ColumnMetadata | undefined =>
    metadata.columns.find((column) => column.databaseName.toLowerCase() === name?.toLowerCase());
  return [...names]
    .map((name) => parts.filter((it) => it.Key_name === name).map(columnOf))
    .filter((key): key is ColumnMetadata[] => !key.includes(undefined));
}
