import { readFileSync } from 'node:fs';
import { describe, expect, it } from '@jest/globals';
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
import { mysqlQuery as query } from '../support/mysql.js';
import { typeOrm, useApps, useCleanUp } from './apps.js';
import { useDatabases } from './databases.js';

const page = readFileSync(new URL('../../docs/migrating-mysql.md', import.meta.url), 'utf8');
const [listForeignKeys, widen, removeCounter, addColumns, swapKeys] = [
  ...page.matchAll(/```sql\n(.*?)```/gs),
].map((it) => it[1]);

/** One version of the app. `Key` declares the order's ID. */
function version(Key: PropertyDecorator) {
  @Entity('orders')
  class Order {
    @Key id: any;
    @Column() name!: string;
  }
  @Entity('items')
  class Item {
    @PrimaryColumn() name!: string;
    @ManyToOne(() => Order, { eager: true, cascade: true, nullable: false, onDelete: 'CASCADE' })
    @JoinColumn({ name: 'order_id', foreignKeyConstraintName: 'items_order_fk' })
    order!: Order;
  }
  return [Order, Item];
}

const withNumbers = version(PrimaryGeneratedColumn());
const withStrings = version(PrimaryGeneratedColumn({ type: 'bigint' }));
const withSnowflakes = version(SnowflakeId({ type: 'string' }));

type Copy = DataSource['manager'];
const placeOrder = async (copy: Copy, name: string) =>
  (await copy.save<any, any>('items', { name, order: { name } })).order.id;

/** Each order has one item of the same name. */
async function expectLinked(copy: Copy, count: number) {
  const items = await copy.find<any>('items');
  expect(items.map((item) => item.order.name)).toEqual(items.map((item) => item.name));
  expect([items.length, await copy.count('orders')]).toEqual([count, count]);
}

describeWith('mariadb-server')('the steps in docs/migrating-mysql.md', () => {
  const createDatabase = useDatabases('mariadb-server');
  const boot = useApps();
  const cleanUp = useCleanUp();

  async function oldDatabase(keyType: string, keyOptions: string) {
    const url = await createDatabase();
    const updatedAt = `updated_at datetime DEFAULT '2020-01-01' ON UPDATE CURRENT_TIMESTAMP`;
    // Like `sql_require_primary_key`, which many hosts of MySQL turn on.
    await query(url, 'SET GLOBAL innodb_force_primary_key = ON');
    await query(
      url,
      `CREATE TABLE orders (id ${keyType} NOT NULL ${keyOptions} PRIMARY KEY,
         name varchar(255) NOT NULL, created_at datetime(6), ${updatedAt});
       CREATE TABLE items (name varchar(255) PRIMARY KEY, order_id ${keyType} NOT NULL, ${updatedAt},
         CONSTRAINT items_order_fk FOREIGN KEY (order_id) REFERENCES orders (id) ON DELETE CASCADE);
       CREATE VIEW order_ids AS SELECT id FROM orders;
       INSERT INTO orders (name, created_at) VALUES ('ancient', '1960-01-01'), ('june a', '2024-06-05'),
         ('june b', '2024-06-05'), ('undated', NULL), ('future', '2037-01-01');
       INSERT INTO items (name, order_id) SELECT name, id FROM orders`,
    );
    return url;
  }

  describe.each(['mariadb', 'mysql'] as const)('with the type %s', (type) => {
    async function startOld(url: string, entities: any[]) {
      const dataSource = await new DataSource({ type, url, entities }).initialize();
      cleanUp(() => dataSource.destroy());
      return dataSource.manager;
    }

    async function startNew(url: string) {
      const database = typeOrm(url, { type, entities: withSnowflakes, synchronize: false });
      return (await boot([database, SnowflakeModule.forRoot()])).get(DataSource).manager;
    }

    it('converts an AUTO_INCREMENT key while copies of the app run', async () => {
      const url = await oldDatabase('int', 'AUTO_INCREMENT');
      const [foreignKey] = await query(url, listForeignKeys);
      expect(Object.values(foreignKey)).toEqual(['items', 'order_id', 'items_order_fk']);
      await query(url, 'ALTER TABLE orders AUTO_INCREMENT = 100');

      const first = await startOld(url, withNumbers);
      await query(url, widen);
      expect(await placeOrder(first, 'first')).toBe(100);
      expect(await first.findOneBy('orders', { name: 'first' })).toMatchObject({ id: 100 });

      const second = await startOld(url, withStrings);
      expect(String(await placeOrder(second, 'second'))).toBe('101');
      await expectLinked(first, 7);

      await query(url, removeCounter);
      const third = await startNew(url);
      const id = await placeOrder(third, 'third');
      await expect(placeOrder(second, 'late')).rejects.toThrow("'id' doesn't have a default value");

      const order = await second.findOneByOrFail<any>('orders', { name: 'third' });
      await second.save('orders', { ...order, name: 'edited' });
      await second.update('items', { order: { id } }, { name: 'edited' });
      expect(await third.findOneBy('orders', { id })).toEqual({ id, name: 'edited' });
      await expectLinked(third, 8);
      await second.delete('orders', id);
      await third.delete('orders', '100');
      await expectLinked(second, 6);

      const { upQueries } = await third.connection.driver.createSchemaBuilder().log();
      expect(upQueries.filter((it) => /`(id|order_id)`/.test(it.query))).toEqual([]);
    });

    it('shows why the counter must go first: it continues from a Snowflake ID', async () => {
      const url = await oldDatabase('bigint', 'AUTO_INCREMENT');
      const id = await placeOrder(await startNew(url), 'new');
      await query(url, `INSERT INTO orders (name) VALUES ('counted')`);
      expect(await query(url, `SELECT id FROM orders WHERE name = 'counted'`)).toEqual([
        { id: String(BigInt(id) + 1n) },
      ]);
    });

    // TypeORM makes a `uuid` column for the type `mariadb`, and a `varchar` for `mysql`.
    it('converts a UUID key', async () => {
      const url = await oldDatabase(
        type === 'mariadb' ? 'uuid' : 'varchar(36)',
        'DEFAULT (uuid())',
      );
      const snapshot = (uuid: string) =>
        query(
          url,
          `SELECT o.${uuid} AS uuid, o.updated_at, i.name, i.updated_at AS item_updated_at
           FROM orders o JOIN items i ON i.order_id = o.id ORDER BY i.name`,
        );
      const before = await snapshot('id');
      await query(url, addColumns);
      await query(url, swapKeys);
      expect(await snapshot('legacy_id')).toEqual(before);

      const app = await startNew(url);
      const id = await placeOrder(app, 'new');
      await expectLinked(app, 6);
      expect(await query(url, 'SELECT max(id) AS id FROM order_ids')).toEqual([{ id }]);
      const june = createdBetween('2024-06-05', '2024-06-05T00:00:00.001Z');
      expect(await app.countBy('orders', { id: june })).toBe(2);
    });
  });
});
