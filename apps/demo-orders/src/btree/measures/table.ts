import type pg from 'pg';
import { queryRow } from '../database/connect.js';
import { explain } from '../database/explain.js';
import { median } from '../median.js';
import type { OrdersTable } from '../workload/orders-table.js';
import { attempt, type Reading, Unavailable } from './attempt.js';

export interface Sizes {
  indexBytes: number;
  secondaryIndexBytes: number;
  tableBytes: number;
}

const FETCHES = 3;

export function readSizes(client: pg.Client, table: OrdersTable): Promise<Sizes> {
  return queryRow<Sizes>(
    client,
    `SELECT pg_relation_size($1)::float8 AS "indexBytes",
       pg_relation_size($2)::float8 AS "secondaryIndexBytes",
       pg_relation_size($3)::float8 AS "tableBytes"`,
    [table.primaryKey, table.secondaryIndex, table.name],
  );
}

/** Blocks of both indexes that were not in shared buffers. `writers` made the inserts. */
export function readIndexBlocks(
  writers: pg.Client[],
  table: OrdersTable,
): Promise<Reading<number>> {
  return attempt(async () => {
    // A session otherwise keeps its counts to itself for up to several seconds.
    for (const client of writers) await client.query('SELECT pg_stat_force_next_flush()');
    const { blocks, tracked } = await queryRow<{ blocks: number; tracked: boolean }>(
      writers[0],
      `SELECT idx_blks_read::float8 AS blocks, current_setting('track_counts')::boolean AS tracked
       FROM pg_statio_user_tables WHERE relid = $1::regclass`,
      [table.name],
    );
    return tracked ? blocks : new Unavailable('track_counts is off');
  });
}

/** The median leaves out the first fetch's one-time cost of marking rows as committed. */
export function timeNewestRows(client: pg.Client, table: OrdersTable): Promise<Reading<number>> {
  return attempt(async () => {
    const times: number[] = [];
    while (times.length < FETCHES) {
      times.push((await explain(client, table.selectNewest))['Execution Time']);
    }
    return median(times);
  });
}
