import type { ObjectLiteral, QueryRunner } from 'typeorm';
import type { ColumnMetadata, SnowflakeEntity } from '../../columns/id-columns.js';
import { quotedTable } from '../../dialect.js';

/** A search for the row of one entity. */
export interface Search {
  /** The entity's position in the insert. */
  index: number;
  entity: ObjectLiteral;
  /** The row must equal the entity in these columns. */
  columns: ColumnMetadata[];
}

export interface SearchOptions {
  /** The WHERE clause of a partial unique index. */
  indexPredicate?: string;
  /** For MySQL: also find the rows that were committed after this transaction began. */
  latest?: boolean;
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
 */
export async function selectRows(
  table: SnowflakeEntity,
  searches: Search[],
  queryRunner: QueryRunner,
  options: SearchOptions,
): Promise<Map<number, ObjectLiteral | undefined>> {
  const found = new Map<number, ObjectLiteral | undefined>();
  for (let start = 0; start < searches.length; start += SEARCHES_PER_QUERY) {
    const batch = searches.slice(start, start + SEARCHES_PER_QUERY);
    for (const row of await queryRunner.query(...queryFor(table, batch, options))) {
      const index = Number(row.snowflake_index);
      // If several rows fit one search, it finds none, because no ID is better than a guess.
      found.set(index, found.has(index) ? undefined : row);
    }
  }
  return found;
}

function queryFor(
  table: SnowflakeEntity,
  searches: Search[],
  { indexPredicate, latest }: SearchOptions,
): [sql: string, values: unknown[]] {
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
      .concat(indexPredicate ? `(${indexPredicate})` : []);
    const sql =
      `SELECT ${keys}, ${search.index} AS snowflake_index ` +
      `FROM ${quotedTable(table.metadata)} WHERE ${conditions.join(' AND ')}`;
    return latest ? `(${sql} LOCK IN SHARE MODE)` : sql;
  });
  // TypeORM 0.3 requires a third argument, which 1.x has dropped.
  const args = [parts.join(' UNION ALL '), parameters, {}] as unknown as [string, ObjectLiteral];
  return driver.escapeQueryWithParameters(...args);
}
