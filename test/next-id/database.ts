import { layouts } from 'nestjs-snowflake-id/core';
import { type NextIdOptions, nextIdSql } from 'nestjs-snowflake-id/postgres';
import pg from 'pg';
import { type PostgresServer, query } from '../support/postgres.js';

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
