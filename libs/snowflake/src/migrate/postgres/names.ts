// Finds the tables and columns that the user named. Postgres itself reads the names.
import { invalidName } from '../refusals.js';
import type { Query } from '../request.js';
import type { Column } from './columns.js';

/** The OID of a table, found through the connection's own search path. */
export async function findTable(query: Query, name: string): Promise<number> {
  return tableOf(query, await partsOf(query, name));
}

/** Reads `table.column`, where the table may have a schema. */
export async function findColumn(
  query: Query,
  name: string,
): Promise<{ tableOid: number; rawName: string }> {
  const parts = await partsOf(query, name);
  if (parts.length < 2) throw invalidName(`Write --include ${name} as table.column.`);
  return { tableOid: await tableOf(query, parts.slice(0, -1)), rawName: parts.at(-1)! };
}

/**
 * The column that SQL would take, or else the one that is spelled as it was typed. TypeORM's
 * columns often have capitals, and people type `createdAt` with no quotes.
 */
export function pickColumn(columns: Column[], rawName: string, typed: string): Column | undefined {
  const named = (name?: string): Column | undefined => columns.find((it) => it.rawName === name);
  return named(rawName) ?? named(typed.split('.').at(-1)?.trim());
}

/** Splits a name at its dots, and folds each part to lower case unless it is quoted. */
export async function partsOf(query: Query, name: string): Promise<string[]> {
  try {
    const [{ parts }] = await query<{ parts: string[] }>(
      'SELECT pg_catalog.parse_ident($1) AS parts',
      [name],
    );
    return parts;
  } catch (error) {
    if ((error as { code?: string }).code !== '22023') throw error;
    throw invalidName(`${name} is not a name in SQL. ${QUOTING}`);
  }
}

export const QUOTING = `A name with capitals or signs needs double quotes, which a shell must pass on: '"orderItems"', or 'orders."parent id"'.`;

async function tableOf(query: Query, parts: string[]): Promise<number> {
  const quoted = parts.map((part) => `"${part.replaceAll('"', '""')}"`).join('.');
  const [table] = await query<{ oid: number }>(
    `SELECT oid FROM pg_catalog.pg_class
     WHERE oid = pg_catalog.to_regclass($1) AND relkind IN ('r', 'p')`,
    [quoted],
  );
  if (table) return table.oid;
  throw invalidName(
    `There is no table ${quoted}. Give its schema if that is not on the search path. ${QUOTING}`,
  );
}
