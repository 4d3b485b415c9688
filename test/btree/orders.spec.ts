import { afterAll, afterEach, beforeAll, expect, it, jest } from '@jest/globals';
import pg from 'pg';
import { installNextId } from '../../apps/demo-orders/src/btree/database/next-id.js';
import { createSchema, type Scratch } from '../../apps/demo-orders/src/btree/database/scratch.js';
import { KEY_KINDS } from '../../apps/demo-orders/src/btree/keys.js';
import { readWithPgstattuple } from '../../apps/demo-orders/src/btree/measures/tree.js';
import { createTables, dropTables } from '../../apps/demo-orders/src/btree/orders/tables.js';
import { runOrdersTrial } from '../../apps/demo-orders/src/btree/orders/trial.js';
import { OrdersService } from '../../apps/demo-orders/src/orders/orders.service.js';
import { describeWith } from '../support/describe-with.js';
import { type PostgresServer, startPostgres } from '../support/postgres.js';
import { KEYS } from './run-benchmark.js';

describeWith('postgresql')('the orders workload of the B-tree benchmark', () => {
  let server: PostgresServer;
  let scratch: Scratch;

  beforeAll(async () => {
    server = await startPostgres({ fsync: 'off', autovacuum: 'off', wal_keep_size: '1GB' });
    const clients = [1, 2, 3].map(() => new pg.Client(server.url));
    for (const client of clients) await client.connect();
    await clients[0].query('CREATE EXTENSION pg_walinspect');
    scratch = { schema: await createSchema(clients[0]), clients };
    await installNextId(scratch);
  });
  afterEach(async () => {
    jest.restoreAllMocks();
    await dropTables(scratch);
  });
  afterAll(async () => {
    for (const client of scratch.clients) await client.end();
    await server.stop();
  });

  const row = async (sql: string, values?: unknown[]) =>
    (await scratch.clients[0].query(sql.replaceAll('$schema', scratch.schema), values)).rows[0];
  const wholeItemsKey = () => readWithPgstattuple(scratch, `${scratch.schema}.order_items_pkey`);

  async function prefill(name: string, orders: number) {
    const key = KEY_KINDS.find((kind) => kind.name === name)!;
    await createTables(scratch, { key, orders, onPrefilled() {} });
    return { key, writers: 3, clockSkewMs: 0, onOrdered() {} };
  }

  it.each(KEYS)(
    "commits each order with its items through the demo's service: %s",
    async (name) => {
      const create = jest.spyOn(OrdersService.prototype, 'create');
      const traffic = await prefill(name, 5);
      await runOrdersTrial(scratch, traffic, 10);

      // One more order warms up, and it has one item.
      expect(create).toHaveBeenCalledTimes(11);
      expect(new Set(create.mock.contexts).size).toBe(3);
      expect(
        await row(
          `SELECT count(*)::int AS items, count(DISTINCT orders.id)::int AS orders,
           count(DISTINCT orders.xmin::text)::int AS commits, min(pg_typeof(item.id)::text) AS type
         FROM $schema.orders JOIN $schema.order_items AS item
           ON order_id = orders.id AND item.xmin = orders.xmin`,
        ),
      ).toEqual({ items: 31, orders: 11, commits: 11, type: traffic.key.sqlType });
      await expect(
        row(
          'UPDATE $schema.order_items SET order_id = id WHERE id::text <> ALL (SELECT id::text FROM $schema.orders)',
        ),
      ).rejects.toThrow('order_items_order_id_fkey');
    },
  );

  it.each([
    ['snowflake', [0, 1, 2]],
    ['next_id', [expect.any(Number)]],
  ])('takes the worker IDs of %s keys from their maker', async (name, workers) => {
    await runOrdersTrial(scratch, await prefill(name, 1), 10);
    const sql = `SELECT array_agg(DISTINCT (id >> 12 & 1023)::int) AS workers,
      min(id >> 22) > 0 AS timed FROM $schema.orders`;
    expect(await row(sql)).toEqual({ workers, timed: true });
  });

  it('leaves a random key as loose as real use does, and counts the splits in the WAL', async () => {
    const traffic = await prefill('uuidv4-text', 2000);
    expect((await wholeItemsKey()).leafFillPercent).toBeLessThan(85);

    // The measured orders begin after a warm-up of 30.
    let ordered = 0;
    let start!: Promise<{ lsn: string }>;
    const onOrdered = () => {
      if (++ordered === 30) start = row('SELECT pg_current_wal_insert_lsn() AS lsn');
    };
    const { measures } = await runOrdersTrial(scratch, { ...traffic, writers: 1, onOrdered }, 300);
    const wal = await row(
      `SELECT count(*)::int AS splits FROM pg_get_wal_records_info($1, pg_current_wal_flush_lsn())
       WHERE record_type LIKE 'SPLIT%' AND description ~ '^level:? 0,' AND EXISTS (
         SELECT FROM pg_class WHERE relnamespace = '$schema'::regnamespace
           AND block_ref LIKE '%/' || relfilenode || ' %')`,
      [(await start).lsn],
    );
    expect(wal.splits).toBeGreaterThan(0);
    expect(measures.leafSplits).toBe(wal.splits);
    expect(measures.indexGrowthBytes).toBeGreaterThanOrEqual(wal.splits * 8192);
  });

  it('shows what clocks that are far apart do, though the whole index hides it', async () => {
    const traffic = await prefill('snowflake', 12_000);
    const inStep = await runOrdersTrial(scratch, traffic, 150);
    expect(inStep.measures.itemsKeyFillPercent).toBeGreaterThan(88);

    const apart = await runOrdersTrial(scratch, { ...traffic, clockSkewMs: 60_000 }, 500);
    expect(apart.measures.itemsKeyFillPercent).toBeLessThan(80);
    expect((await wholeItemsKey()).leafFillPercent).toBeGreaterThan(86);
  });
});
