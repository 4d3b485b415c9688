import { DriverUtils } from 'typeorm/driver/DriverUtils.js';
import type { QueryExpressionMap } from 'typeorm/query-builder/QueryExpressionMap.js';
import { dataSourceOf } from '../dialect.js';
import { columnNamed, NAME, unquoted } from './column-names.js';
import type { ColumnMetadata } from './id-columns.js';

/** One item of a select list: a name, a star or an expression, and the name given to its field. */
const ITEM = new RegExp(
  `^(?:DISTINCT\\s+(?:ON\\s*\\+\\s*)?)?([^]+?)(?:\\s(?:AS\\s+)?(${NAME}))?$`,
  'i',
);
const DISTINCT_CALL = /\bDISTINCT\s*\(([^(),]*)\)/i;
const BRACKETS = /\([^()]*\)/g;

/** The fields of a query builder's rows that hold a column as it is, and not an expression. */
export function selectedColumns(
  query: QueryExpressionMap,
): Map<string, ColumnMetadata | undefined> {
  const aliases = query.aliases.filter((alias) => alias.hasMetadata);
  // If two fields have one name, the driver keeps the later one, and so does this map.
  const fields = new Map<string, ColumnMetadata | undefined>();
  // These are selected by TypeORM, which names their fields.
  const typeOrms = new Set<string>();
  for (const { name, metadata } of aliases) {
    const { driver } = dataSourceOf(metadata);
    typeOrms.add(name);
    for (const column of metadata.columns) {
      typeOrms.add(`${name}.${column.propertyPath}`);
      fields.set(DriverUtils.buildAlias(driver, undefined, name, column.databaseName), column);
    }
  }

  const selects = query.selects.length > 0 ? query.selects : [{ selection: '*' }];
  for (const { selection, aliasName } of selects) {
    if (!aliasName && typeOrms.has(selection)) continue;
    const list = withoutBrackets(selection.replace(DISTINCT_CALL, '$1'));
    for (const item of (aliasName ? `${list} AS "${aliasName}"` : list).split(',')) {
      const [, value = '', given] = ITEM.exec(item.trim()) ?? [];
      const name = value.trim();
      for (const { name: alias, metadata } of aliases) {
        if (name !== '*' && unquoted(name) !== `${alias}.*`) continue;
        for (const column of metadata.columns) fields.set(column.databaseName, column);
      }
      const column = columnNamed(name, query);
      const field = given ?? `"${column?.databaseName ?? ''}"`;
      // Postgres turns a name with no quotes into lower case.
      if (field === unquoted(field)) fields.set(field.toLowerCase(), column);
      fields.set(unquoted(field), column);
    }
  }
  return fields;
}

/** Each bracket becomes a `+`, so that no comma is left in it, and no name is mistaken for a column. */
function withoutBrackets(sql: string): string {
  const flatter = sql.replace(BRACKETS, '+');
  return flatter === sql ? sql : withoutBrackets(flatter);
}
