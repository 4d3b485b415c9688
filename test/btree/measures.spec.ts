import { afterAll, afterEach, beforeAll, expect, it } from '@jest/globals';
import pg from 'pg';
import type { Scratch } from '../../apps/demo-orders/src/btree/database/scratch.js';
import { Unavailable } from '../../apps/demo-orders/src/btree/measures/attempt.js';
import { readIndexBlocks } from '../../apps/demo-orders/src/btree/measures/table.js';
import {
  readWithPageinspect,
  readWithPgstattuple,
} from '../../apps/demo-orders/src/btree/measures/tree.js';
import { runTrial } from '../../apps/demo-orders/src/btree/batches/trial.js';
import { fill } from '../../apps/demo-orders/src/btree/batches/fill.js';
import { KEY_KINDS } from '../../apps/demo-orders/src/btree/keys.js';
import { ordersTable } from '../../apps/demo-orders/src/btree/batches/orders-table.js';
import { describeWith } from '../support/describe-with.js';
import { type PostgresServer, query, startPostgres } from '../support/postgres.js';
import { eventually } from '../support/processes.js';

describeWith('postgresql')("the B-tree measures, against the server's other records", () => {
  const text = KEY_KINDS.find(({ name }) => name === 'uuidv4-text')!;
  const onInserted = () => {};
  let server: PostgresServer;
  let scratch: Scratch;

  beforeAll(async () => {
    const settings = {
      shared_buffers: '1MB',
      fsync: 'off',
      autovacuum: 'off',
      wal_keep_size: '1GB',
    };
    server = await startPostgres(settings);
    scratch = { schema: 'public', clients: [1, 2, 3].map(() => new pg.Client(server.url)) };
    for (const client of scratch.clients) await client.connect();
    await query(server.url, 'CREATE EXTENSION pg_walinspect');
  });
  afterEach(() => query(server.url, 'DROP TABLE IF EXISTS orders'));
  afterAll(async () => {
    for (const client of scratch.clients) await client.end();
    await server.stop();
  });

  const row = async (sql: string, values?: unknown[]) => (await query(server.url, sql, values))[0];

  it('agree with the WAL records, the table and each other', async () => {
    const table = ordersTable('public', text);
    const workload = { key: text, writers: 3, rows: 15_002, onInserted };
    await query(server.url, table.create);
    const { start } = await row('SELECT pg_current_wal_insert_lsn() AS start');
    const first = await fill(scratch.clients, table.insert, workload);
    await query(server.url, 'CHECKPOINT');
    const second = await fill(scratch.clients, table.insert, workload);

    const wal = await row(
      `SELECT sum(record_length)::int AS bytes,
         sum(regexp_count(block_ref, 'hole: '))::int AS images,
         count(*) FILTER (WHERE record_type LIKE 'SPLIT%'
           AND block_ref LIKE '%/' || pg_relation_filenode($2) || ' %')::int AS splits
       FROM pg_get_wal_records_info($1, pg_current_wal_flush_lsn())
       WHERE resource_manager IN ('Heap', 'Btree')
         -- With checksums, as on Postgres 18, a hint on a page of the test's relations is logged.
         OR record_type = 'FPI_FOR_HINT' AND block_ref ~ '/\\d{5,} '`,
      [start, table.primaryKey],
    );
    const tree = await readWithPgstattuple(scratch, table.primaryKey);
    expect(tree).toMatchObject({ depth: 3, pageSplits: wal.splits });
    expect(first.loader.walBytes + second.loader.walBytes).toBe(wal.bytes);
    expect(second.loader.fullPageImages).toBeGreaterThan(100);
    expect(first.loader.fullPageImages + second.loader.fullPageImages).toBe(wal.images);
    // On Postgres 18, the two extensions' leaf fill differs by 0.05 points.
    const leafFillPercent = expect.closeTo(
      (tree as { leafFillPercent: number }).leafFillPercent,
      0.7,
    );
    expect(await readWithPageinspect(scratch, table.primaryKey)).toEqual({
      ...tree,
      leafFillPercent,
    });
    expect(
      await row(
        'SELECT count(*)::int AS orders, count(DISTINCT customer_id)::int AS customers FROM orders',
      ),
    ).toEqual({ orders: 30_004, customers: 7502 });
  });

  it('count every block read, though sessions report them late', async () => {
    const table = ordersTable('public', text);
    const writers = [1, 2, 3].map(() => new pg.Client(`${server.url}?application_name=writer`));
    for (const writer of writers) await writer.connect();
    await query(server.url, table.create);
    await fill(writers, table.insert, { key: text, writers: 3, rows: 15_000, onInserted });
    const blocks = await readIndexBlocks(writers, [table.name]);

    // A session reports all that it has left when it ends.
    for (const writer of writers) await writer.end();
    await eventually(async () => {
      expect(
        await row(`SELECT FROM pg_stat_activity WHERE application_name = 'writer'`),
      ).toBeUndefined();
    });
    expect(blocks).toBeGreaterThan(0);
    expect(
      await row('SELECT sum(idx_blks_read)::int AS blocks FROM pg_statio_user_indexes'),
    ).toEqual({ blocks });
  });

  it('give no block reads when the server does not count them', async () => {
    await scratch.clients[0].query('SET track_counts = off');
    const { measures } = await runTrial(scratch, { key: text, writers: 1, rows: 1, onInserted });
    await scratch.clients[0].query('RESET track_counts');
    expect(measures.indexBlocksRead).toEqual(new Unavailable('track_counts is off'));
    expect(measures).toMatchObject({ treeDepth: 1, pageSplits: 0 });
  });
});
