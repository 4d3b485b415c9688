import { DriverUtils } from 'typeorm/driver/DriverUtils.js';
import type { QueryExpressionMap } from 'typeorm/query-builder/QueryExpressionMap.js';
import { dataSourceOf } from '../dialect.js';
import { columnNamed, NAME, unquoted } from './column-names.js';
import type { ColumnMetadata } from './id-columns.js';

/** A whole item of a select list that is a name or a star, with the field's name if it gives one. */
const ITEM = new RegExp(
  `(?:^|,)\\s*(?:DISTINCT\\s+)?((?:${NAME})?\\*|${NAME})(?:\\s+(?:AS\\s+)?(${NAME}))?\\s*(?=,|$)`,
  'gi',
);
const BRACKETS = /\([^()]*\)/g;

/** The fields of a query builder's rows that hold a column as it is, and not an expression. */
export function selectedColumns(query: QueryExpressionMap): Map<string, ColumnMetadata> {
  const aliases = query.aliases.filter((alias) => alias.hasMetadata);
  // If two fields have one name, the driver keeps the later one, and so does this map.
  const fields = new Map<string, ColumnMetadata>();
  for (const { name, metadata } of aliases) {
    const { driver } = dataSourceOf(metadata);
    for (const column of metadata.columns) {
      fields.set(DriverUtils.buildAlias(driver, undefined, name, column.databaseName), column);
    }
  }
  const selects = query.selects.length > 0 ? query.selects : [{ selection: '*' }];
  for (const { selection, aliasName } of selects) {
    if (aliases.some(({ name }) => name === selection)) continue;
    if (aliasName) fields.delete(aliasName);
    const list = withoutBrackets(aliasName ? `${selection} AS "${aliasName}"` : selection);
    for (const [, name, given] of list.matchAll(ITEM)) {
      if (name.endsWith('*')) {
        const owners = aliases.filter((it) => name === '*' || unquoted(name) === `${it.name}.*`);
        const columns = owners.flatMap(({ metadata }) => metadata.columns);
        for (const column of columns) fields.set(column.databaseName, column);
        continue;
      }
      const column = columnNamed(name, query);
      if (!column) continue;
      const field = given ?? `"${column.databaseName}"`;
      // Postgres turns a name with no quotes into lower case.
      if (field === unquoted(field)) fields.set(field.toLowerCase(), column);
      fields.set(unquoted(field), column);
    }
  }
  return fields;
}

function withoutBrackets(sql: string): string {
  const flatter = sql.replace(BRACKETS, '+');
  return flatter === sql ? sql : withoutBrackets(flatter);
}
