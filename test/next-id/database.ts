import { layouts } from 'nestjs-snowflake-id/core';
import { type NextIdOptions, nextIdSql } from 'nestjs-snowflake-id/postgres';
import pg from 'pg';
import { type PostgresServer, query } from '../support/postgres.js';
import { eventually } from '../support/processes.js';

export const ORDERS = `CREATE TABLE orders (
  id bigint PRIMARY KEY DEFAULT snowflake_id.next_id(), customer text)`;

export async function databaseWithNextId(
  server: Pick<PostgresServer, 'createDatabase'>,
  options?: NextIdOptions,
) {
  const url = await server.createDatabase();
  await query(url, nextIdSql(options));
  await query(url, ORDERS);
  return url;
}

export async function takeIds(url: string, count = 1) {
  const rows = await query(url, `SELECT snowflake_id.next_id() FROM generate_series(1, ${count})`);
  return rows.map((row) => BigInt(row.next_id));
}

export async function workerIdOf(url: string) {
  return layouts.twitter.decode((await takeIds(url))[0]).workerId;
}

export function rises(ids: bigint[]) {
  return ids.length > 1 && ids.every((id, at) => at === 0 || id > ids[at - 1]);
}

export async function openSession(connectionString: string) {
  const client = new pg.Client({ connectionString });
  client.on('error', () => {});
  await client.connect();
  return client;
}

/** Runs the SQL, and returns its notices about the function. */
export async function noticesOf(url: string, sql: string) {
  const session = await openSession(url);
  const notices: string[] = [];
  session.on('notice', ({ message }) => notices.push(message!));
  await session.query(sql).finally(() => session.end());
  return notices.filter((notice) => notice.includes('next_id()'));
}

export function untilWaiting(url: string, sessions: number) {
  return eventually(async () => {
    const { length } = await query(url, 'SELECT FROM pg_locks WHERE NOT granted');
    if (length !== sessions) throw new Error(`${length} sessions wait, not ${sessions}.`);
  });
}

/** The statement in docs/sql.md that carries the sequence's value over from another database. */
export function setvalStep(lastValue: string) {
  return `SELECT setval('snowflake_id.next_id_state', greatest(last_value, ${lastValue}))
    FROM snowflake_id.next_id_state`;
}
