import type { QueryExpressionMap } from 'typeorm/query-builder/QueryExpressionMap.js';
import { columnNamed, NAME, propertyNamed, unquoted } from '../columns/column-names.js';
import type { ColumnMetadata } from '../columns/id-columns.js';
import { dataSourceOf } from '../dialect.js';
import { withoutSubqueries } from '../statements/sql-text.js';

/** A place where a query builder's SQL compares a column with values. */
export interface Comparison {
  column: ColumnMetadata;
  /** The values are the SQL from `start` to `end`: one parameter, a list or a range. */
  start: number;
  end: number;
  /** Whether the column is cast, or matched with a pattern. */
  asText: boolean;
}

const START = /(?<![^\s(),<>!=])/.source;
const PARAMETER = /:[\w.]+/.source;
const OPERATOR = /\s*(?:[<>!=]+|\bIS\s+(?:NOT\s+)?DISTINCT\s+FROM\b)\s*/.source;
const ONE = `${OPERATOR}(?:(?:ANY|ALL)\\s*\\(\\s*)?${PARAMETER}`;
const LIST = /\s+(?:NOT\s+)?IN\s*\((?!\s*SELECT\b)[^()]*\)/.source;
const RANGE = /\s+(?:NOT\s+)?BETWEEN\s+[:\w.]+\s+AND\s+[:\w.]+/.source;
const CAST = /(?:::\w+(?:\(\d+\))?|\s+AS\s+\w+(?:\s\w+)?(?:\(\d+\))?\s*\))/.source;
const PATTERN = /\s*(?:(?:NOT\s+)?\b(?:[IR]?LIKE|REGEXP|SIMILAR)\b|!?~)/.source;
const VALUES = `(?:${ONE}|${LIST}|${RANGE})`;
const AS_TEXT = `(?:${CAST}|\\s*\\)){0,4}${PATTERN}|${CAST}${VALUES}`;
/** The bracket in place of a name is the end of a virtual column's SQL. */
const COLUMN_FIRST = `(?<name>${START}${NAME}|\\))(?:${VALUES}|(?<text>${AS_TEXT}))`;
const VALUE_FIRST = `${START}(?<value>${PARAMETER})${OPERATOR}(?<last>${NAME})(?=[\\s),]|$)`;
const COMPARISON = new RegExp(`${COLUMN_FIRST}|${VALUE_FIRST}`, 'gi');

/**
 * Finds the comparisons in the statement of one query builder, in order. `code` is the statement
 * with no comments or strings.
 */
export function comparisonsIn(
  statement: string,
  code: string,
  query: QueryExpressionMap,
): Comparison[] {
  const outer = withoutSubqueries(code);
  const found: Comparison[] = [];
  for (const { index, groups, 0: whole } of code.matchAll(COMPARISON)) {
    const { name, text, value, last } = groups!;
    const start = name ? index + name.length : index;
    const end = name ? index + whole.length : index + value.length;
    let column: ColumnMetadata | undefined;
    if (name === ')') column = virtualColumnBefore(statement, index, query);
    else if (outer[index] !== ' ' && !isSelected(name ?? last, query))
      column = columnNamed(name ?? last, query);
    // In a subquery that the app wrote, any other name may be a column of another table.
    else if (query.aliasNamePrefixingEnabled) column = propertyNamed(name ?? last, query);
    if (column) found.push({ column, start, end, asText: text !== undefined });
  }
  return found;
}

/** In HAVING, a name can stand for whatever was selected under it. */
function isSelected(name: string, { selects, havings }: QueryExpressionMap): boolean {
  return (
    havings.length > 0 &&
    selects.some(({ selection, aliasName }) =>
      `${selection} ${aliasName ?? ''}`.split(/[\s,"`]+/).includes(unquoted(name), 1),
    )
  );
}

/** TypeORM writes a virtual column's SQL in brackets. Only newer releases quote the alias in it. */
function virtualColumnBefore(
  statement: string,
  end: number,
  { aliases }: QueryExpressionMap,
): ColumnMetadata | undefined {
  for (const { name, metadata } of aliases.filter((alias) => alias.hasMetadata)) {
    const spellings = [name, dataSourceOf(metadata).driver.escape(name)];
    const column = metadata.columns.find(
      ({ query }) => query && spellings.some((it) => statement.endsWith(`(${query(it)}`, end)),
    );
    if (column) return column;
  }
  return undefined;
}
