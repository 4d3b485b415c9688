import type pg from 'pg';
import { queryRow } from '../database/connect.js';
import { attempt, type Reading } from './attempt.js';

export interface Server {
  version: string;
  collation: string;
  sharedBuffersBytes: number;
  settings: Record<string, string>;
}

const SETTINGS = [
  'shared_buffers',
  'max_wal_size',
  'checkpoint_timeout',
  'checkpoint_completion_target',
  'full_page_writes',
  'wal_compression',
  'wal_level',
  'wal_buffers',
  'synchronous_commit',
  'fsync',
  'data_checksums',
  'block_size',
];

export function describeServer(client: pg.Client): Promise<Server> {
  return queryRow<Server>(
    client,
    `SELECT version(),
       (SELECT datcollate FROM pg_database WHERE datname = current_database()) AS collation,
       pg_size_bytes(current_setting('shared_buffers'))::float8 AS "sharedBuffersBytes",
       (SELECT json_object_agg(name, current_setting(name)) FROM unnest($1::text[]) AS name)
         AS settings`,
    [SETTINGS],
  );
}

/** The first change to a page after a checkpoint starts writes all of the page to the WAL. */
export function countCheckpoints(client: pg.Client): Promise<Reading<number>> {
  return attempt(async () => {
    // Postgres 17 moved these counters.
    const { moved } = await queryRow<{ moved: boolean }>(
      client,
      `SELECT to_regclass('pg_catalog.pg_stat_checkpointer') IS NOT NULL AS moved`,
    );
    const sql = moved
      ? 'SELECT (num_timed + num_requested)::float8 AS count FROM pg_stat_checkpointer'
      : 'SELECT (checkpoints_timed + checkpoints_req)::float8 AS count FROM pg_stat_bgwriter';
    return (await queryRow<{ count: number }>(client, sql)).count;
  });
}
