import { LEASE_TABLE_SQL } from '../stores/postgres-schema.js';
import { type Format, print } from './output.js';
import { sqlFunctions } from './sql-functions.js';

export function sql({ layout, json }: Format): Promise<void> {
  const text = `${LEASE_TABLE_SQL.trim()}\n\n${sqlFunctions(layout)}`;
  return print([json ? JSON.stringify({ sql: text }) : text]);
}
