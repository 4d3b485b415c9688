import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { nextIdSql } from 'nestjs-snowflake-id/postgres';
import { run } from '../cli/run.js';
import { describeWith } from '../support/describe-with.js';
import { type PostgresServer, query, startPostgres } from '../support/postgres.js';
import { eventually } from '../support/processes.js';
import { databaseWithNextId, rises, setvalStep, takeIds, workerIdOf } from './database.js';

describeWith('postgresql')('next_id() under logical replication', () => {
  let servers: PostgresServer[];
  beforeAll(async () => {
    const settings = { wal_level: 'logical', wal_retrieve_retry_interval: 50 };
    servers = await Promise.all([startPostgres(settings), startPostgres(settings)]);
  });
  afterAll(() => Promise.all(servers.map((server) => server.stop())));

  it('stops no subscriber, and goes on there after a switch', async () => {
    const [publisher, subscriber] = servers.map(({ url }) => url);
    const subscriberHas = (count: number, table: string) =>
      eventually(async () =>
        expect(await query(subscriber, `SELECT FROM ${table}`)).toHaveLength(count),
      );
    for (const url of [publisher, subscriber]) {
      await query(url, 'CREATE TABLE orders (id bigint PRIMARY KEY)');
    }
    await query(publisher, 'CREATE PUBLICATION everything FOR ALL TABLES');
    await query(
      subscriber,
      `CREATE SUBSCRIPTION s CONNECTION '${publisher}' PUBLICATION everything`,
    );

    await expect(query(publisher, nextIdSql())).rejects.toThrow(
      /publication everything would include the lease table.*on each subscriber/,
    );
    expect(
      await query(publisher, "SELECT FROM pg_namespace WHERE nspname = 'snowflake_id'"),
    ).toEqual([]);

    const plainSql = (await run(['sql'])).stdout;
    for (const url of [subscriber, publisher]) await query(url, plainSql);
    await query(subscriber, 'ALTER SUBSCRIPTION s REFRESH PUBLICATION');
    await expect(query(subscriber, nextIdSql())).rejects.toThrow('is filled by a subscription');

    await query(publisher, nextIdSql({ workerId: 7 }));
    await query(
      publisher,
      'INSERT INTO orders SELECT snowflake_id.next_id() FROM generate_series(1, 100)',
    );
    await subscriberHas(100, 'orders');
    await subscriberHas(2, 'snowflake_id.leases');

    // As after a leap of the clock, which is when the sequence must be carried over.
    await query(
      publisher,
      `SELECT setval('snowflake_id.next_id_state', last_value + (60000::bigint << 22))
       FROM snowflake_id.next_id_state`,
    );
    const before = await takeIds(publisher);
    await query(subscriber, nextIdSql());
    const [{ last_value }] = await query(
      publisher,
      'SELECT last_value FROM snowflake_id.next_id_state',
    );
    await query(subscriber, setvalStep(last_value));
    expect(rises([...before, ...(await takeIds(subscriber))])).toBe(true);
    expect(await workerIdOf(subscriber)).toBe(7);
  });

  it('writes no record on a subscriber that had the function first', async () => {
    const [publisher, subscriber] = await Promise.all(servers.map((it) => databaseWithNextId(it)));
    const records = (url: string) => query(url, 'SELECT * FROM snowflake_id.leases ORDER BY key');
    const inStep = () =>
      eventually(async () => expect(await records(subscriber)).toEqual(await records(publisher)));
    await query(subscriber, 'TRUNCATE snowflake_id.leases');
    await query(publisher, 'CREATE PUBLICATION everything FOR ALL TABLES');
    await query(
      subscriber,
      `CREATE SUBSCRIPTION t CONNECTION '${publisher}' PUBLICATION everything`,
    );
    await inStep();

    await expect(query(subscriber, nextIdSql({ workerId: 7 }))).rejects.toThrow(
      'on the publisher first',
    );
    await query(publisher, nextIdSql({ workerId: 7 }));
    await inStep();
    await query(subscriber, nextIdSql({ workerId: 7 }));
    expect(await workerIdOf(subscriber)).toBe(7);

    await query(
      subscriber,
      'ALTER TABLE orders ALTER id DROP DEFAULT; SELECT snowflake_id.remove_next_id()',
    );
    expect(await records(subscriber)).toEqual(await records(publisher));
  });
});
