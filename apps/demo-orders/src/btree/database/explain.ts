import type pg from 'pg';
import { queryRow } from './connect.js';

export interface Explained {
  'Execution Time': number;
  Plan: { 'WAL Bytes': number; 'WAL FPI': number };
}

/**
 * Runs a statement and returns Postgres's account of it. That counts the WAL of this statement
 * alone, where the server's WAL position also moves with every other session's writes.
 */
export async function explain(
  client: pg.Client,
  statement: string,
  values?: string[],
): Promise<Explained> {
  const text = `EXPLAIN (ANALYZE, WAL, TIMING OFF, FORMAT JSON) ${statement}`;
  return (await queryRow<{ 'QUERY PLAN': Explained[] }>(client, text, values))['QUERY PLAN'][0];
}
