import type { DataSource, ObjectLiteral } from 'typeorm';
import { SnowflakeError } from '../../id/error.js';
import { show } from '../../id/show.js';
import { asType, WHOLE_NUMBER } from '../columns/id-value.js';
import { isMysql } from '../dialect.js';
import { INTEGER_NULL, mapValues } from '../statements/parameter-values.js';
import { largeNumbersAsText } from '../statements/rounded-numbers.js';

/*
 * Only a query builder knows which column a parameter is compared with. But the parameter's value
 * can change until the outermost query runs. So the builder puts a mark before the placeholder, and
 * the value is converted when the driver binds it.
 */

/** What the column holds. */
export type Mark = 'ID' | 'FRACTION';

export const MARKED = /\/\*(ID|FRACTION)\*\/:(\.\.\.)?([\w.]+)/g;

export function markOf(mark: Mark): string {
  return `/*${mark}*/`;
}

type Bind = (sql: string, parameters: ObjectLiteral, ...rest: unknown[]) => [string, unknown[]];

/** Makes this DataSource's driver convert the values of marked placeholders. */
export function bindMarks(dataSource: DataSource): void {
  const { driver } = dataSource;
  const bind = driver.escapeQueryWithParameters.bind(driver) as Bind;
  const mysql = isMysql(dataSource);

  driver.escapeQueryWithParameters = (sql, given, ...rest: unknown[]) => {
    // A converted value gets a new name, because the same parameter may also be used with no mark.
    const added: ObjectLiteral = {};
    let count = 0;
    const add = (name: string, value: unknown): string => ((added[name] = value), count++, name);

    const bound = sql.replace(MARKED, (marked, mark: Mark, spread = '', name: string) => {
      if (!(name in given)) return marked;
      const value: unknown = given[name];
      if (mark === 'FRACTION')
        return `:${spread}${add(`${name}.${mark}`, largeNumbersAsText(value))}`;
      if (!mysql) return `:${spread}${add(name, mapValues(value, asId))}`;
      const write = (item: unknown): string =>
        literalOf(item, name) ?? `:${add(`${name}.${count}`, item)}`;
      return Array.isArray(value) ? value.flat().map(write).join(', ') : write(value);
    });
    return bind(bound, count > 0 ? { ...given, ...added } : given, ...rest);
  };
}

function asId(value: unknown): unknown {
  return asType('string', value, 'A condition on an ID column');
}

/**
 * Writes an ID into MySQL's SQL as bare digits, which it compares exactly. It gives undefined for a
 * value that is no ID, but may stay a parameter.
 */
function literalOf(value: unknown, parameter: string): string | undefined {
  // MySQL would take `true` for the ID 1.
  if (value == null || typeof value === 'boolean') return INTEGER_NULL;
  const text = String(asId(value)).trim();
  if (WHOLE_NUMBER.test(text)) return text;
  // The app's own SQL may try one search word on an ID and on a name. That matches no large ID.
  const isAppsOwn = !parameter.includes('orm_param_');
  if (isAppsOwn && !(Math.abs(parseFloat(text)) > Number.MAX_SAFE_INTEGER)) return undefined;
  throw new SnowflakeError(
    'INVALID_ID',
    `${show(value)} is not an ID, but a condition compares an ID column with it. MySQL would ` +
      'match it with other IDs. Pass a whole number, or use Like() for a pattern.',
  );
}
