import { expect, it } from '@jest/globals';
import { describeWith } from '../../support/describe-with.js';
import { query } from '../../support/postgres.js';
import { eventually } from '../../support/processes.js';
import { usePostgresSchemas } from '../../support/schemas.js';
import { migrate, plan, psql } from '../postgres/database.js';
import { blocksOf, codeOf } from './page.js';

const ADD_ORDER = `WITH added AS (INSERT INTO orders (name) VALUES ('new') RETURNING id)
  INSERT INTO items SELECT id, md5(id::text) FROM added; UPDATE orders SET name = name || '!'`;
const ROWS = 'SELECT id::text, name, product FROM orders JOIN items ON order_id = id ORDER BY 1';

describeWith('postgresql')('a published table', () => {
  const publishers = usePostgresSchemas({ wal_level: 'logical' });
  const subscribers = usePostgresSchemas({ wal_retrieve_retry_interval: 50 });

  async function replicated(key: string, reference: string) {
    const tables = `CREATE TABLE orders (id ${key} PRIMARY KEY, name text);
      CREATE TABLE items (order_id ${reference} REFERENCES orders, product text PRIMARY KEY);`;
    const publisher = await publishers.database(
      `${tables} ${ADD_ORDER}; CREATE PUBLICATION shop FOR TABLE orders, items`,
    );
    const subscriber = await subscribers.database(tables);
    await query(subscriber, `CREATE SUBSCRIPTION shop CONNECTION '${publisher}' PUBLICATION shop`);
    async function expectToFollow() {
      await query(publisher, ADD_ORDER);
      const rows = await query(publisher, ROWS);
      await eventually(async () => expect(await query(subscriber, ROWS)).toEqual(rows));
    }
    await expectToFollow();
    return { publisher, subscriber, expectToFollow };
  }

  it('reaches its subscriber at each step from a serial key', async () => {
    const { publisher, subscriber, expectToFollow } = await replicated('serial', 'int');
    await migrate(subscriber, 'widen', ['orders']);
    await expectToFollow();
    expect(await migrate(publisher, 'widen', ['orders'])).toMatch(/each subscriber.*\n-- +shop\n/);
    await expectToFollow();
    await migrate(publisher, 'switch', ['orders']);
    await expectToFollow();
    await query(subscriber, 'DROP SUBSCRIPTION shop');
  });

  it('can be left for a subscriber that was widened meanwhile', async () => {
    const { publisher, subscriber, expectToFollow } = await replicated('serial', 'int');
    await migrate(subscriber, 'widen', ['orders']);
    await expectToFollow();
    await query(subscriber, 'DROP SUBSCRIPTION shop');
    await query(subscriber, codeOf('If widen takes too long', 'SELECT setval'));
    await query(subscriber, ADD_ORDER);
    await migrate(subscriber, 'switch', ['orders']);
    await query(subscriber, ADD_ORDER);
    const idsIn = async (url: string) => (await query(url, ROWS)).map(({ id }) => id);
    expect(await idsIn(publisher)).toEqual(['1', '2', '3']);
    expect((await idsIn(subscriber)).sort((a, b) => a - b)).toEqual([
      '1',
      '2',
      '3',
      '4',
      expect.stringMatching(/^\d{19}$/),
    ]);
  });

  it('reaches it again after rekey, by the steps in the docs', async () => {
    const { publisher, subscriber, expectToFollow } = await replicated(
      'uuid DEFAULT gen_random_uuid()',
      'uuid',
    );
    await expect(plan(subscriber, 'rekey', ['orders'])).rejects.toThrow('filled by a subscription');
    expect(await migrate(publisher, 'rekey', ['orders'])).toMatch(/copy these.*\n-- +shop\n/);
    await psql(
      subscriber,
      blocksOf('Logical replication', 'sql')[0].replace('<the publisher>', publisher),
    );
    await expectToFollow();
  });
});
