import type { EntityMetadata } from 'typeorm';
import type { QueryExpressionMap } from 'typeorm/query-builder/QueryExpressionMap.js';
import type { ColumnMetadata } from './id-columns.js';

/** A name in SQL, with its dots and quotes. */
export const NAME = /(?:[^\s(),<>!=:'"`+*/|~]|"[^"]*"|`[^`]*`)+/.source;

const namesByEntity = new WeakMap<EntityMetadata, Map<string, ColumnMetadata>>();

/**
 * Finds the column that a name in a query builder's SQL stands for. The name may be quoted, and may
 * start with an alias, with a table's name or with neither.
 */
export function columnNamed(name: string, query: QueryExpressionMap): ColumnMetadata | undefined {
  // TypeORM replaces a property with its column only in the one spelling that it writes itself.
  const property = propertyNamed(name, query);
  if (property) return property;

  const bare = unquoted(name);
  const aliases = query.aliases.filter((alias) => alias.hasMetadata);
  const dot = bare.lastIndexOf('.');
  const [owner, own] = [bare.slice(0, Math.max(dot, 0)), bare.slice(dot + 1).toLowerCase()];
  const isAlias = query.aliases.some((alias) => alias.name === owner);
  for (const { name: alias, metadata } of aliases) {
    const owners = isAlias ? [alias] : ['', metadata.tableName, metadata.tablePath];
    if (!owners.includes(owner)) continue;
    const column = metadata.columns.find((it) => it.databaseName.toLowerCase() === own);
    if (column && !column.isVirtualProperty) return column;
  }
  return undefined;
}

/** Finds a column by `alias.property`, or by `property` in an update or a delete. */
export function propertyNamed(name: string, query: QueryExpressionMap): ColumnMetadata | undefined {
  for (const alias of query.aliases) {
    const prefix = query.aliasNamePrefixingEnabled ? `${alias.name}.` : '';
    const column =
      alias.hasMetadata &&
      name.startsWith(prefix) &&
      namesOf(alias.metadata).get(name.slice(prefix.length));
    if (column) return column;
  }
  return undefined;
}

export function unquoted(name: string): string {
  return name.replace(/["`]/g, '');
}

/** The names that TypeORM takes for each column. As in TypeORM, a later one wins. */
function namesOf(metadata: EntityMetadata): Map<string, ColumnMetadata> {
  let names = namesByEntity.get(metadata);
  if (names) return names;
  namesByEntity.set(metadata, (names = new Map<string, ColumnMetadata>()));
  for (const { propertyPath, joinColumns } of metadata.relationsWithJoinColumns) {
    names.set(propertyPath, joinColumns[0]);
    for (const it of joinColumns)
      names.set(`${propertyPath}.${it.referencedColumn!.propertyPath}`, it);
  }
  for (const key of ['databaseName', 'propertyName', 'propertyPath'] as const) {
    for (const column of metadata.columns) names.set(column[key], column);
  }
  return names;
}
