import { describe, expect, it } from '@jest/globals';
import { snowflakeColumn } from 'nestjs-snowflake-id/typeorm';
import { DataSource, EntitySchema } from 'typeorm';
import { describeWith } from '../../support/describe-with.js';
import { SERVERS, useDatabases } from '../../support/databases.js';
import { useCleanUp } from '../../support/fixtures.js';

const cleanUp = useCleanUp();
const snowflake = snowflakeColumn({ primary: true });
const counted = (type: string) => ({ type, primary: true, generated: 'increment' });
const uuid = { type: 'uuid', primary: true, generated: 'uuid' };
const name = { type: 'varchar' };

/** Orders with the given columns. Items refer to them by a foreign key and by a junction table. */
const model = (columns: object) => [
  new EntitySchema<any>({ name: 'orders', columns: { ...columns, name } as any }),
  new EntitySchema<any>({
    name: 'items',
    columns: { id: counted('int'), name } as any,
    relations: {
      order: { type: 'many-to-one', target: 'orders', cascade: true },
      related: { type: 'many-to-many', target: 'orders', joinTable: { name: 'links' } },
    },
  }),
];

for (const { program, dialects } of SERVERS) {
  describeWith(program)(`changing a schema on ${program}`, () => {
    const createDatabase = useDatabases(program);

    describe.each([...dialects])('as %s', (type) => {
      const onMysql = type !== 'postgres';

      async function connect(url: string, columns: object) {
        const dataSource = await new DataSource({
          type,
          url,
          entities: model(columns),
        }).initialize();
        cleanUp(() => dataSource.destroy());
        return dataSource;
      }

      /** Makes the tables of the old app, and connects the new app to them. */
      async function upgrade(from: object, to: object, order: object | null = {}) {
        const url = await createDatabase();
        const old = await connect(url, from);
        await old.synchronize();
        if (order) {
          const saved = await old.manager.save('orders', { name: 'a', ...order });
          await old.manager.save('items', { name: 'b', order: saved, related: [saved] });
        }
        const rows = () =>
          Promise.all(['orders', 'items', 'links'].map((it) => old.query(`SELECT * FROM ${it}`)));
        const next = await connect(url, to);
        const statements: string[] = [];
        next.logger.logQuery = (sql) => void statements.push(sql);
        const changes = () => statements.filter((sql) => /^(ALTER|DROP|CREATE)/.test(sql));
        return { next, rows, before: await rows(), changes };
      }

      const refusal = (pattern: RegExp) => ({
        code: 'UNSAFE_SCHEMA_CHANGE',
        message: expect.stringMatching(pattern),
      });

      it.each<[string, object, RegExp]>([
        ['an int key', { id: counted('int') }, /orders\.id \(int.*items\.orderId.*links\.ordersId/],
        ['a UUID key', { id: uuid }, /orders\.id \((uuid|varchar)\).*items\.orderId/],
        ['a key of another name', { serial: counted('int') }, /drop orders\.serial /],
      ])('refuses to drop %s, and changes nothing', async (_, from, message) => {
        const { next, rows, before, changes } = await upgrade(from, { id: snowflake });
        await expect(next.synchronize()).rejects.toMatchObject(refusal(message));
        await expect(next.driver.createSchemaBuilder().log()).rejects.toMatchObject(
          refusal(message),
        );
        expect([await rows(), changes()]).toEqual([before, []]);
      });

      it('keeps the values of a counted bigint key', async () => {
        const { next, rows, before } = await upgrade({ id: counted('bigint') }, { id: snowflake });
        const outcome = await next.synchronize().catch((error) => error.message);
        expect(outcome).toEqual(
          onMysql ? expect.stringMatching(/bigint AUTO_INCREMENT.*migrating\.md/) : undefined,
        );
        expect(await rows()).toEqual(before);
      });

      it('refuses to drop a referring column that has no foreign key', async () => {
        const id = counted('int');
        const { next, rows, before } = await upgrade(
          { id, parentId: { type: 'int', nullable: true } },
          { id, parentId: snowflakeColumn({ nullable: true }) },
          { parentId: 7 },
        );
        await expect(next.synchronize()).rejects.toMatchObject(
          refusal(/^synchronize would drop orders\.parentId/),
        );
        expect(await rows()).toEqual(before);
      });

      it('changes the type of a referring column that holds only nulls', async () => {
        const id = counted('int');
        const { next } = await upgrade(
          { id, parentId: { type: 'int', nullable: true } },
          { id, parentId: snowflakeColumn({ nullable: true }) },
        );
        await next.synchronize();
        expect(await next.manager.find('orders')).toEqual([{ id: 1, name: 'a', parentId: null }]);
      });

      it('refuses to turn those nulls into a column that takes none', async () => {
        const id = counted('int');
        const { next } = await upgrade(
          { id, parentId: { type: 'int', nullable: true } },
          { id, parentId: snowflakeColumn() },
        );
        await expect(next.synchronize()).rejects.toMatchObject(refusal(/orders\.parentId/));
      });

      const note = { type: 'int', default: 0 };
      it.each([
        ['a new column', {}, note],
        ["another column's type", { note }, { ...note, type: 'bigint' }],
        ["another column's NULL", { note }, { ...note, nullable: true }],
        ["another column's UNIQUE", { note }, { ...note, unique: true }],
      ])('refuses to rename a key along with %s, which drops the key', async (_, from, to) => {
        const { next, rows, before, changes } = await upgrade(
          { serial: { type: 'bigint', primary: true }, ...from },
          { id: snowflake, note: to },
          { serial: '5' },
        );
        await expect(next.synchronize()).rejects.toMatchObject(refusal(/drop orders\.serial /));
        expect([await rows(), changes()]).toEqual([before, []]);
      });

      it('gives old rows no made-up ID when another bigint column is dropped too', async () => {
        const id = counted('int');
        const { next, rows, before } = await upgrade(
          { id, views: { type: 'bigint' }, note: { type: 'int', nullable: true } },
          { id, publicId: snowflakeColumn({ generated: true }) },
          { views: '7' },
        );
        await expect(next.synchronize()).rejects.toThrow(/ID 0 in every row|contains null values/);
        expect(await rows()).toEqual(before);
      });

      if (!onMysql) {
        it('does not take a table for empty when row-level security hides its rows', async () => {
          const id = counted('int');
          const { next, rows, before } = await upgrade(
            { id, parentId: { type: 'int', nullable: true } },
            { id, parentId: snowflakeColumn({ nullable: true }) },
            { parentId: 7 },
          );
          await next.query(`
            CREATE ROLE tenant LOGIN IN ROLE postgres;
            ALTER TABLE orders ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY`);
          const url = (next.options as { url: string }).url.replace('postgres@', 'tenant@');
          const asTenant = await new DataSource({ ...next.options, url } as never).initialize();
          cleanUp(() => asTenant.destroy());
          expect(await asTenant.query('SELECT * FROM orders')).toEqual([]);
          await expect(asTenant.synchronize()).rejects.toMatchObject(refusal(/orders\.parentId/));
          expect(await rows()).toEqual(before);
        });
      }

      it('gives old rows no made-up ID in a new column', async () => {
        const id = counted('int');
        const publicId = snowflakeColumn({ generated: true });
        const { next, rows, before } = await upgrade({ id }, { id, publicId });
        await expect(next.synchronize()).rejects.toThrow(
          onMysql ? 'ID 0 in every row' : 'contains null values',
        );
        expect(await rows()).toEqual(before);
        const { upQueries } = await next.driver.createSchemaBuilder().log();
        expect(upQueries.map(({ query }) => query).join()).toMatch(/ADD .publicId. bigint/);
      });

      it('synchronizes empty tables, but writes no migration that drops their keys', async () => {
        const { next } = await upgrade({ id: uuid }, { id: snowflake }, null);
        const log = next.driver.createSchemaBuilder().log();
        await expect(log).rejects.toMatchObject(refusal(/^The generated migration would drop/));
        await next.synchronize();
        expect(await next.manager.save('orders', { id: '5', name: 'a' })).toMatchObject({
          id: '5',
        });
      });

      it('still adds and renames columns of a table that has Snowflake keys', async () => {
        const renamed = { id: snowflakeColumn({ primary: true, name: 'key' }) };
        const added = { id: snowflake, ref: snowflakeColumn({ generated: true, nullable: true }) };
        for (const columns of [renamed, added]) {
          const { next } = await upgrade({ id: snowflake }, columns, { id: '5' });
          await next.synchronize();
          expect(await next.manager.find('orders')).toMatchObject([{ id: '5' }]);
        }
      });
    });
  });
}

it('changes the type of a key on SQLite, where TypeORM copies its values', async () => {
  const open = (id: object, database?: Uint8Array) =>
    new DataSource({
      type: 'sqljs',
      database,
      entities: model({ id }),
      synchronize: true,
    }).initialize();
  const old = await open({ type: 'int', primary: true });
  await old.manager.insert('orders', { id: 5, name: 'a' });
  const next = await open(snowflake, old.sqljsManager.exportDatabase());
  cleanUp(() => Promise.all([old.destroy(), next.destroy()]));
  expect(await next.manager.find('orders')).toEqual([{ id: '5', name: 'a' }]);
});
