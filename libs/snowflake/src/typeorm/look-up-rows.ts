import type { ObjectLiteral, QueryRunner } from 'typeorm';
import type { ColumnMetadata, SnowflakeEntity } from './id-columns.js';

export interface Search {
  index: number;
  entity: ObjectLiteral;
  /** The columns in which the row equals the entity. With none, nothing is found. */
  columns: ColumnMetadata[];
  indexPredicate?: string;
}

/** A query tests each of its rows against each of its searches, so it must stay small. */
const SEARCHES_PER_QUERY = 250;

/**
 * Reads the IDs of the row that each search describes, by the search's index. The database does
 * the comparing, because only it knows what is equal in a `citext`, `numeric` or `date` column.
 */
export async function lookUpRows(
  table: SnowflakeEntity,
  searches: Search[],
  queryRunner: QueryRunner,
): Promise<Map<number, ObjectLiteral>> {
  const possible = searches.filter(({ columns }) => columns.length > 0);
  const found = new Map<number, ObjectLiteral>();
  for (let start = 0; start < possible.length; start += SEARCHES_PER_QUERY) {
    const batch = possible.slice(start, start + SEARCHES_PER_QUERY);
    for (const row of await select(table, batch, queryRunner)) {
      found.set(Number(row.snowflake_index), row);
    }
  }
  return found;
}

function select(
  table: SnowflakeEntity,
  searches: Search[],
  queryRunner: QueryRunner,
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

  const conditions = searches.map((search) =>
    search.columns
      .map((column) => `${nameOf(column)} = (${valueOf(column, search)})`)
      .concat(search.indexPredicate ? `(${search.indexPredicate})` : [])
      .join(' AND '),
  );
  const cases = conditions.map((condition, at) => `WHEN ${condition} THEN ${searches[at].index}`);
  const ids = table.generated.map(({ column }) => nameOf(column));
  const from = table.metadata.tablePath.split('.').map((part) => driver.escape(part));
  const sql =
    `SELECT ${ids.join(', ')}, CASE ${cases.join(' ')} END AS snowflake_index ` +
    `FROM ${from.join('.')} WHERE ${conditions.join(' OR ')}`;
  // TypeORM 0.3 requires a third argument, which 1.x has dropped.
  const args = [sql, parameters, {}] as unknown as [string, ObjectLiteral];
  return queryRunner.query(...driver.escapeQueryWithParameters(...args));
}
