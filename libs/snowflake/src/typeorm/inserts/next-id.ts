import type { DataSource, QueryRunner } from 'typeorm';
import type { IdColumn } from '../columns/id-columns.js';

export function defaultsToNextId({ column }: Pick<IdColumn, 'column'>): boolean {
  return (
    typeof column.default === 'function' && /\bsnowflake_id"?\."?next_id\b/i.test(column.default())
  );
}

/**
 * Takes IDs from `next_id()` before the insert. If the column's default made them, an entity whose
 * row is skipped could be given the ID of another row.
 *
 * The query uses the insert's own connection, since the pool may have no other.
 */
export async function selectNextIds(
  dataSource: DataSource,
  count: number,
  queryRunner: QueryRunner | undefined,
): Promise<bigint[]> {
  const rows = await dataSource.query<{ id: string }[]>(
    'SELECT snowflake_id.next_id()::text AS id FROM generate_series(1, $1)',
    [count],
    queryRunner,
  );
  return rows.map(({ id }) => BigInt(id));
}
