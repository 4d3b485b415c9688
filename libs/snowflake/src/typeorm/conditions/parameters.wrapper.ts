import type { DataSource, ObjectLiteral } from 'typeorm';
import type { QueryExpressionMap } from 'typeorm/query-builder/QueryExpressionMap.js';
import { SnowflakeError } from '../../id/error.js';
import { show } from '../../id/show.js';
import { asType, WHOLE_NUMBER } from '../columns/id-value.js';
import { isMysql } from '../dialect.js';
import { isBuilt, replaceIdParameters } from './id-comparisons.js';

/*
 * MySQL often compares a quoted ID as a double, which matches its neighbours. A null in the same
 * list or a view's computed column is enough. Bare digits are always exact, but older drivers quote
 * even a bigint. So IDs are written into the SQL.
 *
 * That takes two steps. Only a query builder knows its columns, so it marks the parameters. Their
 * values can change until the outermost query runs, so the driver writes them in.
 */
const MARK = '/*ID*/';
const MARKED = /\/\*ID\*\/:(?:\.\.\.)?([\w.]+)/g;

interface Builder {
  connection: DataSource;
  expressionMap: QueryExpressionMap;
}

type NameColumns = (this: Builder, statement: string) => string;
type Bind = (this: unknown, sql: string, parameters: ObjectLiteral, ...rest: unknown[]) => unknown;

/** Marks the parameters on MySQL. On other databases, it only refuses those that are rounded. */
export function aroundColumnNames(nameColumns: NameColumns): NameColumns {
  return function (statement) {
    const query = this.expressionMap;
    if (query.queryType === 'insert') return nameColumns.call(this, statement);
    if (isMysql(this.connection)) {
      return nameColumns.call(
        this,
        replaceIdParameters(statement, query, (it) => MARK + it),
      );
    }
    if (Object.values(query.parameters).some(holdsLargeNumber)) {
      replaceIdParameters(statement, query, (placeholder, name, { owner }) => {
        for (const value of [query.parameters[name]].flat()) asType('string', value, owner);
        return placeholder;
      });
    }
    return nameColumns.call(this, statement);
  };
}

function holdsLargeNumber(value: unknown): boolean {
  if (Array.isArray(value)) return value.some(holdsLargeNumber);
  return typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER;
}

/** Writes the values of the marked parameters into the SQL. */
export function aroundBinding(bind: Bind): Bind {
  return function (sql, given, ...rest) {
    if (!sql.includes(MARK)) return bind.call(this, sql, given, ...rest);
    const parameters = { ...given };
    const exact = sql.replace(MARKED, (marked, name: string) => {
      if (!(name in parameters)) return marked;
      const items = [parameters[name]].flat().map((value: unknown, index) => {
        const literal = literalOf(value, name);
        if (literal) return literal;
        parameters[`${name}.${index}`] = value;
        return `:${name}.${index}`;
      });
      return items.join(', ');
    });
    return bind.call(this, exact, parameters, ...rest);
  };
}

/** Undefined for a value that is no ID, but may stay a parameter. */
function literalOf(value: unknown, parameter: string): string | undefined {
  // A plain NULL makes BETWEEN compare doubles. And MySQL would take `true` for the ID 1.
  if (value == null || typeof value === 'boolean') return 'CAST(NULL AS SIGNED)';
  const text = String(asType('string', value, 'A condition on an ID column')).trim();
  if (WHOLE_NUMBER.test(text)) return BigInt(text).toString();
  // The app's own SQL may try one search word on an ID and on a name. That matches no large ID.
  if (!isBuilt(parameter) && !holdsLargeNumber(parseFloat(text))) return undefined;
  throw new SnowflakeError(
    'INVALID_ID',
    `${show(value)} is not an ID, but a condition compares an ID column with it. MySQL would ` +
      'match it with other IDs. Pass a whole number, or use Like() for a pattern.',
  );
}
