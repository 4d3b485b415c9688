import type { ObjectLiteral, QueryRunner } from 'typeorm';
import type { QueryExpressionMap } from 'typeorm/query-builder/QueryExpressionMap.js';
import { mainTableOf } from '../columns/id-columns.js';
import { checkColumnsHold } from './narrow-columns.js';

type Execute = (this: {
  expressionMap: QueryExpressionMap;
  queryRunner?: QueryRunner;
}) => Promise<unknown>;

/** Every update ends here: `update()`, the query builder, and `save()` too. */
export function aroundUpdate(execute: Execute): Execute {
  return function () {
    const table = mainTableOf(this.expressionMap);
    if (!table) return execute.call(this);
    const values = this.expressionMap.valuesSet as ObjectLiteral;
    return checkColumnsHold(table, [values], this.queryRunner).then(() => execute.call(this));
  };
}
