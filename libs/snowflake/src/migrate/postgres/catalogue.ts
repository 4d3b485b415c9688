import { SnowflakeError } from '../../id/error.js';
import { oneLine } from './text.js';

/** Runs one statement. All calls go to the same connection. */
export type Query = <Row>(text: string, values?: unknown[]) => Promise<Row[]>;

/**
 * Postgres prints and reads definitions differently under different settings, so the planner and
 * the script both use these. With this search path, every name is printed with its schema.
 */
export const SETTINGS = {
  search_path: 'pg_catalog, pg_temp',
  standard_conforming_strings: 'on',
  quote_all_identifiers: 'off',
  DateStyle: 'ISO, YMD',
  IntervalStyle: 'postgres',
  TimeZone: 'UTC',
  extra_float_digits: '3',
  bytea_output: 'hex',
  default_tablespace: '',
  jit: 'off',
};

/** Stops the planner if there is anything that the script could not carry over. */
export function refuse(reasons: string[]): void {
  if (reasons.length === 0) return;
  const list = [...new Set(reasons)].map((reason) => `\n  - ${oneLine(reason)}`).join('');
  throw new SnowflakeError('UNSUPPORTED', `No script was printed, because:${list}`);
}

export function unique<Item>(items: Item[]): Item[] {
  return [...new Set(items)];
}
