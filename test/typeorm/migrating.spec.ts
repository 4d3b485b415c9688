import { readFileSync } from 'node:fs';
import { expect, it } from '@jest/globals';
import { SnowflakeModule } from 'nestjs-snowflake-id';
import { createdBetween, SnowflakeId } from 'nestjs-snowflake-id/typeorm';
import {
  Column,
  DataSource,
  Entity,
  JoinColumn,
  ManyToOne,
  PrimaryColumn,
  PrimaryGeneratedColumn,
} from 'typeorm';
import { describeWith } from '../support/describe-with.js';
import { query } from '../support/postgres.js';
import { typeOrm, useApps, usePostgres } from './apps.js';

const page = readFileSync(new URL('../../docs/migrating.md', import.meta.url), 'utf8');
const [widen, dropSequence, replaceUuids] = [...page.matchAll(/```sql\n(.*?)```/gs)].map(
  (it) => it[1],
);
const [acceptValues] = /ALTER TABLE [^`]* BY DEFAULT/.exec(
  page.slice(page.indexOf('identity column must')),
)!;

@Entity('orders')
class Order {
  @SnowflakeId() id!: string;
  @Column() name!: string;
}

/** The first of the two deploys. */
@Entity('orders')
class CountedOrder {
  @PrimaryGeneratedColumn({ type: 'bigint' }) id!: string;
  @Column() name!: string;
}

@Entity('items')
class Item {
  @PrimaryColumn() name!: string;
  @ManyToOne(() => Order, { eager: true, cascade: true })
  @JoinColumn({ name: 'order_id' })
  order!: Order;
}

describeWith('postgresql')('the SQL in docs/migrating.md', () => {
  const boot = useApps();
  const server = usePostgres();

  /** Each order has one item of the same name. */
  async function oldDatabase(key: string, foreignKey: string) {
    const url = await server().createDatabase();
    await query(
      url,
      `CREATE TABLE orders (id ${key} PRIMARY KEY, name text, created_at timestamptz);
       CREATE TABLE items (name text PRIMARY KEY, order_id ${foreignKey} NOT NULL REFERENCES orders);
       INSERT INTO orders (name, created_at) VALUES
         ('ancient', '1999-01-01Z'), ('june a', '2024-06-05Z'), ('june b', '2024-06-05Z'),
         ('undated', NULL), ('future', '2999-01-01Z');
       INSERT INTO items SELECT name, id FROM orders`,
    );
    return url;
  }

  async function startApp(url: string) {
    const database = typeOrm(url, { entities: [Order, Item], synchronize: false });
    return (await boot([database, SnowflakeModule.forRoot()])).get(DataSource).manager;
  }

  async function expectToWork(db: DataSource['manager']) {
    await db.save(Item, { name: 'new', order: { name: 'new' } });
    const items = await db.find(Item, { order: { order: { id: 'DESC' } } });
    expect(items.map((item) => item.order.name)).toEqual(items.map((item) => item.name));
    expect([items.length, items[0].name]).toEqual([6, 'new']);
  }

  it.each(['serial', 'int GENERATED ALWAYS AS IDENTITY'])('converts a %s key', async (key) => {
    const url = await oldDatabase(key, 'int');
    await query(url, widen);
    if (key !== 'serial') await query(url, acceptValues);
    const db = await startApp(url);
    await expectToWork(db);
    const byOldCopy = `INSERT INTO orders (name) VALUES ('old copy') RETURNING id`;
    expect(await query(url, byOldCopy)).toEqual([{ id: '6' }]);

    await query(url, dropSequence);
    await expect(query(url, byOldCopy)).rejects.toThrow(/null value in column "id"/);
    expect(await query(url, 'SELECT * FROM pg_sequences')).toEqual([]);
  });

  it('converts a UUID key', async () => {
    const url = await oldDatabase('uuid DEFAULT gen_random_uuid()', 'uuid');
    const before = await query(url, 'SELECT id FROM orders ORDER BY name');
    await query(url, replaceUuids);
    expect(await query(url, 'SELECT legacy_id AS id FROM orders ORDER BY name')).toEqual(before);

    const db = await startApp(url);
    await expectToWork(db);
    const id = createdBetween('2024-06-05', '2024-06-05T00:00:00.001Z');
    expect(await db.countBy(Order, { id })).toBe(2);
  });

  it('lets the two deploys run side by side, with no row lost or doubled', async () => {
    const url = await oldDatabase('serial', 'integer');
    await query(url, widen);
    const first = await new DataSource({
      type: 'postgres',
      url,
      entities: [CountedOrder],
    }).initialize();
    const second = await startApp(url);
    const [big, small] = [
      await second.save(Order, { name: 'big' }),
      await first.manager.save(CountedOrder, { name: 'small' }),
    ];
    const loaded = await first.manager.findOneByOrFail(CountedOrder, { name: 'big' });
    await first.manager.save(Object.assign(loaded, { name: 'edited big' }));
    await second.save(Order, { id: small.id, name: 'edited small' });
    await first.destroy();
    expect(await query(url, 'SELECT id, name FROM orders WHERE id > 5 ORDER BY id')).toEqual([
      { id: '6', name: 'edited small' },
      { id: big.id, name: 'edited big' },
    ]);
  });
});
