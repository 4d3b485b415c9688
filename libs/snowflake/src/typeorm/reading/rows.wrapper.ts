import type { ObjectLiteral, QueryRunner } from 'typeorm';
import type { QueryExpressionMap } from 'typeorm/query-builder/QueryExpressionMap.js';
import { guardedDrivers } from '../columns/id-columns.js';
import { selectedColumns } from '../columns/selected-columns.js';
import { dataSourceOf, type HasDataSource, isMysql, isPostgres } from '../dialect.js';
import { viewFields } from './computed-json.js';

export type Load = (
  this: HasDataSource & { expressionMap: QueryExpressionMap },
  queryRunner: QueryRunner,
) => Promise<ObjectLiteral[]>;

/** Tells the connection which fields come from a view entity, for as long as the query runs. */
export function aroundViewRows(load: Load): Load {
  return function (queryRunner) {
    const query = this.expressionMap;
    const dataSource = dataSourceOf(this);
    const readsView =
      query.aliases.some((it) => it.hasMetadata && it.metadata.tableType === 'view') &&
      guardedDrivers.has(dataSource.driver) &&
      (isPostgres(dataSource) || isMysql(dataSource));
    if (!readsView) return load.call(this, queryRunner);

    const fields = [...selectedColumns(query)]
      .filter(([, column]) => column?.entityMetadata.tableType === 'view')
      .map(([field]) => field);
    return queryRunner.connect().then((connection: object) => {
      // A transaction can have several queries under way on its one connection.
      const running = viewFields.get(connection) ?? [];
      viewFields.set(connection, running);
      running.push(fields);
      return load.call(this, queryRunner).finally(() => running.splice(running.indexOf(fields), 1));
    });
  };
}
