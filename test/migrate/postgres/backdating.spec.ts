import { expect, it } from '@jest/globals';
import { defineLayout, layouts } from 'nestjs-snowflake-id/core';
import { rises, takeIds } from '../../next-id/database.js';
import { describeWith } from '../../support/describe-with.js';
import { query } from '../../support/postgres.js';
import { usePostgresSchemas } from '../../support/schemas.js';
import { migrate, plan, valuesOf } from './database.js';

const ordersWith = (timeType: string, times: string) => `
  CREATE TABLE orders (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), made ${timeType});
  INSERT INTO orders (made) ${times};`;

async function idsOf(url: string) {
  const ids = await valuesOf(url, 'SELECT id FROM orders ORDER BY made NULLS FIRST, legacy_id');
  return ids.map((id) => BigInt(id as string));
}

const timesOf = (ids: bigint[], layout = layouts.twitter) =>
  ids.map((id) => new Date(layout.decode(id).timestamp).toISOString());

describeWith('postgresql')('the IDs that rekey gives', () => {
  const { only: database } = usePostgresSchemas({ timezone: 'America/Los_Angeles' });

  it.each(['twitter', 'safe53', 'sonyflake', 'discord'] as const)(
    'keep the order of any times, and stay below all later IDs, in the layout %s',
    async (name) => {
      const layout = layouts[name];
      const url = await database(
        ordersWith(
          'timestamptz',
          `SELECT unnest('{NULL, -infinity, 4000-01-01 BC, 1999-01-01, 2025-06-05 10:00:00.129999Z,
             now, 2999-01-01, 294000-01-01, infinity}'::timestamptz[])`,
        ),
        { layout },
      );
      await migrate(url, 'rekey', ['orders'], { timeColumn: 'made', layout });
      const ids = await idsOf(url);
      expect(ids.slice(0, 4)).toEqual([1n, 2n, 3n, 4n]);
      expect(ids[4]).toBe(layout.minIdAt('2025-06-05T10:00:00.129Z'));
      const fromSlowClock = layout.minIdAt(Date.now() - 30_000);
      expect(rises([...ids, fromSlowClock, ...(await takeIds(url))])).toBe(true);
    },
  );

  it('spill from a crowded tick into the next, and back from the present', async () => {
    const layout = layouts.safe53;
    const times = `SELECT made FROM generate_series(1, 5000),
      unnest('{2025-06-05Z, 2025-06-05 00:00:00.001Z, infinity}'::timestamptz[]) AS made`;
    const url = await database(ordersWith('timestamptz', times), { layout });
    await migrate(url, 'rekey', ['orders'], { timeColumn: 'made', layout });
    const ids = await idsOf(url);
    expect(rises([...ids, layout.minIdAt(Date.now() - 30_000)])).toBe(true);
    expect(timesOf([ids[0], ids[4095], ids[4096], ids[9999]], layout)).toEqual(
      ['000', '000', '001', '002'].map((ms) => `2025-06-05T00:00:00.${ms}Z`),
    );
  });

  it.each([
    // The hour that Berlin skips, and the one that it repeats.
    ['timestamp', 'europe/berlin', '2024-03-31 02:30', '2024-03-31T01:30:00.000Z'],
    ['timestamp', 'Europe/Berlin', '2024-10-27 02:30', '2024-10-27T01:30:00.000Z'],
    // As an abbreviation, CET would have no summer time.
    ['timestamp', 'CET', '2024-07-01 12:00', '2024-07-01T10:00:00.000Z'],
    ['date', 'Asia/Tokyo', '2024-07-01', '2024-06-30T15:00:00.000Z'],
  ])('read a %s in %s: %s', async (type, timeZone, value, expected) => {
    const url = await database(ordersWith(type, `VALUES ('${value}')`));
    await migrate(url, 'rekey', ['orders'], { timeColumn: 'made', timeZone });
    expect(timesOf(await idsOf(url))).toEqual([expected]);
  });

  it('count from 1 with no time column, across tables that one column refers to', async () => {
    const url = await database(`${ordersWith('int', 'VALUES (1), (2)')}
      CREATE TABLE users (LIKE orders INCLUDING ALL); INSERT INTO users (made) VALUES (3);
      CREATE TABLE empty (LIKE orders INCLUDING ALL);
      CREATE TABLE likes AS SELECT upper(id::text)::varchar AS "userId", made FROM (TABLE orders UNION TABLE users) AS liked;
      INSERT INTO likes VALUES (NULL, 4)`);
    const tables = ['orders', 'users', 'empty'];
    expect((await plan(url, 'rekey', tables)).warnings.join()).toContain('public.likes."userId"');
    await migrate(url, 'rekey', tables, { include: ['likes."userId"'] });
    const both = '(TABLE orders UNION TABLE users) AS liked';
    expect(await valuesOf(url, `SELECT id FROM ${both} ORDER BY id`)).toEqual(['1', '2', '3']);
    const joined = `SELECT liked.made FROM likes LEFT JOIN ${both} ON id = "userId" ORDER BY likes.made`;
    expect(await valuesOf(url, joined)).toEqual([1, 2, 3, null]);
  });

  it('are given in one session and transaction that already has a temporary table', async () => {
    const url = await database(`${ordersWith('int', 'VALUES (1), (2)')}
      CREATE TABLE users AS TABLE orders; ALTER TABLE users ADD PRIMARY KEY (id)`);
    const [orders, users] = [
      await plan(url, 'rekey', ['orders']),
      await plan(url, 'rekey', ['users']),
    ];
    await query(url, `CREATE TEMP TABLE mine AS SELECT 1; ${orders.sql} ${users.sql}`);
    expect(await idsOf(url)).toHaveLength(2);
    expect(await valuesOf(url, 'SELECT id FROM users ORDER BY id')).toEqual(['1', '2']);
  });

  it('replace UUIDs that a key stores as text', async () => {
    const url = await database(`
      CREATE TABLE orders (id varchar(36) PRIMARY KEY DEFAULT upper(gen_random_uuid()::text), made int);
      CREATE TABLE items (order_id varchar REFERENCES orders, made int);
      CREATE TABLE users (tenant text, uid uuid, PRIMARY KEY (tenant, uid));
      INSERT INTO orders (made) VALUES (1), (2); INSERT INTO items TABLE orders`);
    const uuids = await valuesOf(url, 'SELECT id::uuid FROM orders ORDER BY made');
    expect(await migrate(url, 'rekey', ['orders', 'users'])).toContain('public.users.uid (uuid)');
    const joined = 'SELECT legacy_id FROM items JOIN orders ON id = order_id ORDER BY items.made';
    expect(await valuesOf(url, joined)).toEqual(uuids);
  });

  it('are refused when the epoch leaves no room for them', async () => {
    const layout = defineLayout({ epoch: Date.now() - 1000 });
    const url = await database(ordersWith('int', 'VALUES (1)'), { layout });
    await expect(migrate(url, 'rekey', ['orders'], { layout })).rejects.toThrow('earlier epoch');
  });

  it('leave no dead rows behind', async () => {
    const url = await database(ordersWith('int', 'SELECT generate_series(1, 5000)'));
    await migrate(url, 'rekey', ['orders']);
    // Not the table's size: from Postgres 16, a rewrite leaves a few empty pages at the end.
    const size = `SELECT max(ctid) || ' ' || pg_indexes_size('orders') FROM orders`;
    const after = await valuesOf(url, size);
    await query(url, 'VACUUM FULL orders');
    expect(await valuesOf(url, size)).toEqual(after);
  });
});
