import type { ObjectLiteral, QueryRunner } from 'typeorm';
import type { ColumnMetadata, SnowflakeEntity } from '../../columns/id-columns.js';
import { quotedTable } from '../../dialect.js';

/** A search for the row of one entity. */
export interface Search {
  /** The entity's position in the insert. */
  index: number;
  entity: ObjectLiteral;
  /** The row must equal the entity in these columns. With no columns, nothing is found. */
  columns: ColumnMetadata[];
  indexPredicate?: string;
}

/** Each search is one part of a UNION, and SQLite allows 500 parts. */
const SEARCHES_PER_QUERY = 250;

/** The columns that a search reads: the IDs, the primary key, and any that TypeORM generates. */
export function keyColumnsOf({ metadata, generated }: SnowflakeEntity): ColumnMetadata[] {
  const ids = generated.map(({ column }) => column);
  return [...new Set([...ids, ...metadata.primaryColumns, ...metadata.generatedColumns])];
}

/**
 * Reads the keys of the row that each search describes, and lists them by the search's index. The
 * database compares the values, because only it knows what is equal in a `citext` or `date` column.
 *
 * `latest` is for MySQL. It also finds rows that were committed after this transaction began.
 */
export async function selectRows(
  table: SnowflakeEntity,
  searches: Search[],
  queryRunner: QueryRunner,
  { latest = false } = {},
): Promise<Map<number, ObjectLiteral[]>> {
  const possible = searches.filter(({ columns }) => columns.length > 0);
  const found = new Map<number, ObjectLiteral[]>();
  for (let start = 0; start < possible.length; start += SEARCHES_PER_QUERY) {
    const batch = possible.slice(start, start + SEARCHES_PER_QUERY);
    for (const row of await selectBatch(table, batch, queryRunner, latest)) {
      const index = Number(row.snowflake_index);
      if (!found.has(index)) found.set(index, []);
      found.get(index)!.push(row);
    }
  }
  return found;
}

function selectBatch(
  table: SnowflakeEntity,
  searches: Search[],
  queryRunner: QueryRunner,
  latest: boolean,
): Promise<ObjectLiteral[]> {
  const { driver } = table.dataSource;
  const nameOf = (column: ColumnMetadata): string => driver.escape(column.databaseName);
  const parameters: ObjectLiteral = {};

  function valueOf(column: ColumnMetadata, { entity, index }: Search): string | undefined {
    const value: unknown = column.getEntityValue(entity);
    if (value === undefined) return driver.normalizeDefault(column);
    if (typeof value === 'function') return (value as () => string)();
    const name = `value_${index}_${table.metadata.columns.indexOf(column)}`;
    parameters[name] = driver.preparePersistentValue(value, column);
    return `:${name}`;
  }

  const keys = keyColumnsOf(table).map(nameOf).join(', ');
  const parts = searches.map((search) => {
    const conditions = search.columns
      .map((column) => `${nameOf(column)} = (${valueOf(column, search)})`)
      .concat(search.indexPredicate ? `(${search.indexPredicate})` : []);
    const sql =
      `SELECT ${keys}, ${search.index} AS snowflake_index ` +
      `FROM ${quotedTable(table.metadata)} WHERE ${conditions.join(' AND ')}`;
    return latest ? `(${sql} LOCK IN SHARE MODE)` : sql;
  });
  // TypeORM 0.3 requires a third argument, which 1.x has dropped.
  const args = [parts.join(' UNION ALL '), parameters, {}] as unknown as [string, ObjectLiteral];
  return queryRunner.query(...driver.escapeQueryWithParameters(...args));
}
