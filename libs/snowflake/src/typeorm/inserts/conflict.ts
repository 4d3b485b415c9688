import type { QueryExpressionMap } from 'typeorm/query-builder/QueryExpressionMap.js';
import { SnowflakeError } from '../../id/error.js';
import type { ColumnMetadata } from '../columns/id-columns.js';
import { dataSourceOf, isMysql } from '../dialect.js';
import type { Conflict } from './rows/insertion.js';

/** Reads the ON CONFLICT clause of an insert, if it has one. */
export function conflictOf(query: QueryExpressionMap, rowCount: number): Conflict | undefined {
  // The deprecated onConflict() of TypeORM 0.3.
  const { onConflict: sql = '' } = query as { onConflict?: string };
  if (query.onIgnore) return { updates: false, columns: [] };
  if (!query.onUpdate && !sql) return undefined;

  const { indexPredicate, skipUpdateIfNoValuesChanged, overwriteCondition } = query.onUpdate ?? {};
  const columns = targetOf(query);
  // On MySQL, TypeORM ignores the options that skip rows.
  if (isMysql(dataSourceOf(query.mainAlias!.metadata))) return { updates: true, columns };
  const updatesOnlySome =
    skipUpdateIfNoValuesChanged ||
    overwriteCondition?.length ||
    /\bUPDATE\b.*\bWHERE\b/is.test(sql);
  if (updatesOnlySome && columns.length === 0 && rowCount > 1) {
    throw new SnowflakeError(
      'UNSUPPORTED',
      `This upsert of ${query.mainAlias!.metadata.name} may skip rows and does not name its ` +
        'conflict columns, so IDs could not be matched to entities. List the columns: ' +
        "orUpdate(overwrite, ['column', …]).",
    );
  }
  return { updates: true, columns, indexPredicate };
}

function targetOf({ mainAlias, onUpdate }: QueryExpressionMap): ColumnMetadata[] {
  const { columns, uniques } = mainAlias!.metadata;
  const target = onUpdate?.conflict;
  if (Array.isArray(target)) return columns.filter((it) => target.includes(it.databaseName));
  return uniques.find(({ name }) => name === target)?.columns ?? [];
}
