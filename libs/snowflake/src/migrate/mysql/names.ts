// Finds the tables and columns that the user named. Quotes around a name are allowed, not needed.
import { invalidName } from '../refusals.js';
import type { Column } from './schema.js';

export function findTable(all: Column[], typed: string): Column[] {
  const columns = named(all, typed, (column) => column.table);
  if (columns.length > 0) return columns.filter(({ table }) => table === columns[0].table);
  throw invalidName(`There is no table ${typed} in the URL's database. Give its name alone.`);
}

/** Finds the column that the user typed as `table.column`. */
export function findColumn(all: Column[], typed: string): Column {
  const [column] = named(all, typed, ({ fullName }) => fullName);
  if (column) return column;
  throw invalidName(`There is no column ${typed}. Write --include as table.column.`);
}

/** Finds a column among those of one table. */
export function pickColumn(columns: Column[], typed: string): Column | undefined {
  return named(columns, typed, ({ name }) => name)[0];
}

function named(columns: Column[], typed: string, nameOf: (column: Column) => string): Column[] {
  const bare = typed.trim().replace(/[`"]/g, '');
  const exact = columns.filter((column) => [typed, bare].includes(nameOf(column)));
  if (exact.length > 0) return exact;
  return columns.filter((column) => nameOf(column).toLowerCase() === bare.toLowerCase());
}
