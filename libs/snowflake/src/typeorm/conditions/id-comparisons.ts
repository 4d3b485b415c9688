import type { EntityMetadata } from 'typeorm';
import type { QueryExpressionMap } from 'typeorm/query-builder/QueryExpressionMap.js';
import { type ColumnMetadata, type IdColumn, snowflakeEntities } from '../columns/id-columns.js';

/** A name, or the bracket that ends an expression. */
const OPERAND = /(?<=[\s(])[^\s(),<>!=]+|\)/.source;
const OPERATOR = /\s*[<>!=]+\s*:[\w.]+/.source;
const LIST = /\s+(?:NOT\s+)?IN\s*\(\s*:[\w.:,\s]+\)/.source;
const RANGE = /\s+(?:NOT\s+)?BETWEEN\s+:[\w.]+\s+AND\s+:[\w.]+/.source;
const COMPARISON = new RegExp(`(${OPERAND})(${OPERATOR}|${LIST}|${RANGE})`, 'gi');
const PARAMETER = /:(?:\.\.\.)?([\w.]+)/g;

/** Whether TypeORM made this parameter, for a condition that it was given as an object. */
export function isBuilt(parameter: string): boolean {
  return parameter.includes('orm_param_');
}

/**
 * Replaces each parameter that the statement compares with an ID column. The statement is that of
 * one query builder, and still names columns as `alias.property`.
 */
export function replaceIdParameters(
  statement: string,
  query: QueryExpressionMap,
  replace: (placeholder: string, parameter: string, id: IdColumn) => string,
): string {
  const aliases = query.aliases.filter(
    (it) => it.hasMetadata && snowflakeEntities.has(it.metadata),
  );
  if (aliases.length === 0) return statement;
  // An update or a delete has no aliases. In the app's own subquery, `id` may be another table's.
  const ambiguous = !query.aliasNamePrefixingEnabled && /\bSELECT\b/i.test(statement);

  return statement.replace(COMPARISON, (whole, operand: string, rest: string, start: number) => {
    if (ambiguous && !isBuilt(rest)) return whole;
    for (const { name, metadata } of aliases) {
      const prefix = query.aliasNamePrefixingEnabled ? `${name}.` : '';
      const column =
        operand === ')'
          ? virtualColumnBefore(statement, start, name, metadata)
          : operand.startsWith(prefix) && columnNamed(operand.slice(prefix.length), metadata);
      const id = snowflakeEntities.get(metadata)!.columns.find((it) => it.column === column);
      if (id)
        return operand + rest.replace(PARAMETER, (text, key: string) => replace(text, key, id));
    }
    return whole;
  });
}

/** A relation stands for its first join column. */
function columnNamed(name: string, metadata: EntityMetadata): ColumnMetadata | undefined {
  return (
    metadata.findColumnWithPropertyPathStrict(name) ??
    metadata.findColumnWithDatabaseName(name) ??
    metadata.findRelationWithPropertyPath(name)?.joinColumns[0]
  );
}

/** TypeORM writes a virtual column's SQL in brackets. Only newer releases quote the alias in it. */
function virtualColumnBefore(
  statement: string,
  end: number,
  alias: string,
  { columns, connection: { driver } }: EntityMetadata,
): ColumnMetadata | undefined {
  return columns.find(
    ({ query }) =>
      query && [alias, driver.escape(alias)].some((it) => statement.endsWith(`(${query(it)}`, end)),
  );
}
