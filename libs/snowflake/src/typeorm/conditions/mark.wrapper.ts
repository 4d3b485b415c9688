import type { QueryExpressionMap } from 'typeorm/query-builder/QueryExpressionMap.js';
import { type ColumnMetadata, guardedDrivers } from '../columns/id-columns.js';
import { specOf } from '../columns/id-transformer.js';
import { dataSourceOf, type HasDataSource, isMysql } from '../dialect.js';
import { someValue } from '../statements/parameter-values.js';
import { holdsFractions, isRounded } from '../statements/rounded-numbers.js';
import { codeOf } from '../statements/sql-text.js';
import { comparisonsIn } from './comparisons.js';
import { type Mark, MARKED, markOf } from './marks.js';

type NameColumns = (
  this: HasDataSource & { expressionMap: QueryExpressionMap },
  statement: string,
) => string;

/** A parameter, or a string that is a whole item of a list. */
const VALUE = /(?<!:):[\w.]+|(?<=[(,]\s*)' *(?=[,)])/g;
const QUOTED_DIGITS = /^(['"])(\d{1,19})\1\s*$/;

/** Marks each parameter that a query builder's SQL compares with a column that needs care. */
export function aroundColumnNames(nameColumns: NameColumns): NameColumns {
  return function (statement) {
    const query = this.expressionMap;
    const dataSource = dataSourceOf(this);
    const mysql = isMysql(dataSource);
    const needsMarks =
      guardedDrivers.has(dataSource.driver) &&
      query.queryType !== 'insert' &&
      (mysql || holdsRounded(query));
    return nameColumns.call(this, needsMarks ? withMarks(statement, query, mysql) : statement);
  };
}

function withMarks(statement: string, query: QueryExpressionMap, mysql: boolean): string {
  // A subquery's own builder has marked its parameters already.
  const unmarked = statement.replace(MARKED, (marked) => '0'.repeat(marked.length));
  const code = codeOf(unmarked, mysql);
  let result = '';
  let copied = 0;
  for (const { column, start, end } of comparisonsIn(statement, code, query)) {
    const mark = markFor(column, query);
    if (!mark) continue;
    for (const { 0: value, index } of code.slice(start, end).matchAll(VALUE)) {
      const at = start + index;
      const text = statement.slice(at, at + value.length);
      result += statement.slice(copied, at);
      // MySQL would compare a quoted ID as a double once others in its list are bare digits.
      result += text[0] === ':' ? markOf(mark) + text : text.replace(QUOTED_DIGITS, '$2');
      copied = at + value.length;
    }
  }
  return result + statement.slice(copied);
}

function markFor(column: ColumnMetadata, query: QueryExpressionMap): Mark | undefined {
  if (specOf(column.transformer)) return 'ID';
  return holdsFractions(column) && holdsRounded(query) ? 'FRACTION' : undefined;
}

function holdsRounded({ parameters }: QueryExpressionMap): boolean {
  for (const name in parameters) if (someValue(parameters[name], isRounded)) return true;
  return false;
}
