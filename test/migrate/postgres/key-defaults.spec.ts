import { beforeAll, expect, it } from '@jest/globals';
import { defineLayout } from 'nestjs-snowflake-id/core';
import { describeWith } from '../../support/describe-with.js';
import { query } from '../../support/postgres.js';
import { usePostgresSchemas } from '../../support/schemas.js';
import { asRole, dump, migrate, plan, valuesOf } from './database.js';

const INSERT = 'INSERT INTO orders DEFAULT VALUES RETURNING id';
const FOREIGN_ID = '3300000000000000001';
const tableWith = (key: string) => `CREATE TABLE orders (id ${key} PRIMARY KEY);`;

describeWith('postgresql')('what fills a key', () => {
  const { only: database, server } = usePostgresSchemas();
  beforeAll(() => query(server().url, 'CREATE ROLE shop LOGIN'));

  it.each([
    ['serial', 'ALTER TABLE orders ALTER id TYPE bigint'],
    ['bigserial', 'ALTER SEQUENCE orders_id_seq MAXVALUE 2147483647'],
    ['bigint GENERATED ALWAYS AS IDENTITY', 'ALTER SEQUENCE orders_id_seq AS integer'],
    [
      'bigint',
      `CREATE SEQUENCE orders_id_seq AS integer; ALTER TABLE orders ALTER id SET DEFAULT nextval('orders_id_seq')`,
    ],
  ])('is widened if it is the narrow sequence of a %s key', async (key, change) => {
    const url = await database(
      `${tableWith(key)} ${change}; SELECT setval('orders_id_seq', 2147483647)`,
    );
    await expect(query(url, INSERT)).rejects.toThrow('reached maximum value');
    expect(await migrate(url, 'widen', ['orders'])).toContain('not rewritten');
    expect(await valuesOf(url, INSERT)).toEqual(['2147483648']);
    expect(await migrate(url, 'widen', ['orders'])).toContain('There is nothing to do');
  });

  it.each([
    ['bigint', 'no default'],
    ['bigint DEFAULT other_id()', 'public.other_id()'],
  ])('is replaced by switch in a %s key, with a warning', async (key, old) => {
    const url =
      await database(`CREATE FUNCTION other_id() RETURNS bigint LANGUAGE sql AS 'SELECT 7::bigint';
      ${tableWith(key)} INSERT INTO orders VALUES (1e18)`);
    const { sql, warnings } = await plan(url, 'switch', ['orders']);
    expect(warnings).toEqual([expect.stringContaining('stop it'), `  public.orders.id (${old})`]);
    await query(url, sql);
    const [id] = await valuesOf(url, INSERT);
    expect(BigInt(id as string)).toBeGreaterThan(10n ** 18n);
  });

  it.each(['bigint', 'bigserial'])(
    'is kept while a %s key holds an ID from the future',
    async (key) => {
      const url = await database(tableWith(key));
      const { sql } = await plan(url, 'switch', ['orders']);
      await query(url, `INSERT INTO orders VALUES (${FOREIGN_ID})`);
      const before = await dump(url, '-t', 'orders');
      const reason = new RegExp(`public.orders.id holds ${FOREIGN_ID}.*--epoch and --layout`);
      await expect(plan(url, 'switch', ['orders'])).rejects.toThrow(reason);
      await expect(query(url, sql)).rejects.toThrow(reason);
      expect(await dump(url, '-t', 'orders')).toBe(before);
    },
  );

  it("is replaced once next_id() has the other generator's epoch", async () => {
    const layout = defineLayout({ epoch: Date.UTC(2000, 0) });
    const url = await database(`${tableWith('bigint')} INSERT INTO orders VALUES (${FOREIGN_ID})`, {
      layout,
    });
    await migrate(url, 'switch', ['orders'], { layout });
    const [id] = await valuesOf(url, INSERT);
    expect(BigInt(id as string)).toBeGreaterThan(BigInt(FOREIGN_ID));
  });

  it("is replaced although the app's clock is a little ahead", async () => {
    const url = await database(tableWith('bigint'));
    const { sql } = await plan(url, 'switch', ['orders']);
    await query(
      url,
      `INSERT INTO orders VALUES (snowflake_id.next_id() + (900::bigint << 22)); ${sql}`,
    );
    expect(await valuesOf(url, INSERT)).toEqual(await valuesOf(url, 'SELECT max(id) FROM orders'));
  });

  it('is kept if a policy hides the ID from the future', async () => {
    const url = await database(`GRANT CREATE ON SCHEMA public TO shop; SET ROLE shop;
      ${tableWith('bigserial')} INSERT INTO orders VALUES (${FOREIGN_ID});
      CREATE POLICY own ON orders USING (id = current_setting('app.order')::bigint);
      ALTER TABLE orders ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY`);
    const owner = asRole(url, 'shop');
    const { sql } = await plan(owner, 'switch', ['orders']);
    await expect(query(owner, sql)).rejects.toThrow(`holds ${FOREIGN_ID}`);
    await query(url, 'TRUNCATE orders');
    await query(owner, sql);
    const forced = `SELECT relforcerowsecurity FROM pg_class WHERE relname = 'orders'`;
    expect(await valuesOf(url, forced)).toEqual([true]);
  });
});
