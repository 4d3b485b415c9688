import { describe, expect, it } from '@jest/globals';
import { createTestGenerator } from 'nestjs-snowflake-id/testing';
import { snowflakeColumn, SnowflakeId, useGenerator } from 'nestjs-snowflake-id/typeorm';
import {
  Column,
  CreateDateColumn,
  DataSource,
  Entity,
  EntitySchema,
  In,
  JoinTable,
  ManyToMany,
  ManyToOne,
  OneToMany,
  PrimaryGeneratedColumn,
} from 'typeorm';
import { describeWith } from '../../support/describe-with.js';
import { type Dialect, SERVERS, useDatabases } from '../../support/databases.js';
import { useCleanUp } from '../../support/fixtures.js';
import { BIG } from '../queries/case.js';

const cleanUp = useCleanUp();
const idsOf = (rows: any[]) => rows.map(({ id }) => id);
const driftOf = async ({ driver }: DataSource) =>
  (await driver.createSchemaBuilder().log()).upQueries;
const ROUNDED = { code: 'ROUNDED_ID' };

async function open(type: Dialect, url: string, entities: any[], synchronize = true) {
  const dataSource = await new DataSource({ type, url, entities, synchronize }).initialize();
  cleanUp(() => dataSource.destroy());
  return dataSource;
}

function defineShop(Key: () => PropertyDecorator) {
  @Entity('orders')
  class Order {
    @Key() id: any;
    @Column({ unique: true, nullable: true }) code?: string;
    @CreateDateColumn() createdAt!: Date;
    @OneToMany('Item', 'order', { cascade: true }) items!: any[];
    @ManyToMany(() => Order) @JoinTable() related!: Order[];
  }
  @Entity()
  class Item {
    @Key() id: any;
    @ManyToOne(() => Order, 'items') order!: Order;
    @Column('bigint', { nullable: true }) orderId: any;
  }
  return [Order, Item] as const;
}

it('refuses a strategy that it does not know, or one beside `generated`', () => {
  expect(() => snowflakeColumn({ strategy: 'uuid' as any })).toThrow("'increment' or 'identity'");
  expect(() => snowflakeColumn({ strategy: 'increment', generated: true })).toThrow('Remove one');
});

it('refuses a @PrimaryGeneratedColumn that was left on the property', async () => {
  const [Order, Item] = defineShop(() => (prototype, property) => {
    PrimaryGeneratedColumn()(prototype, property);
    SnowflakeId({ strategy: 'increment', type: 'string' })(prototype, property);
  });
  const dataSource = new DataSource({ type: 'sqljs', entities: [Order, Item] });
  await expect(dataSource.initialize()).rejects.toThrow('has another column decorator');
});

for (const { program, dialects } of SERVERS) {
  describeWith(program)(`a key that ${program} makes`, () => {
    const createDatabase = useDatabases(program);
    const setUps = dialects.flatMap((dialect): [Dialect, any, any][] => [
      [dialect, 'increment', 'string'],
      [dialect, 'increment', 'bigint'],
      ...(dialect === 'postgres' ? [[dialect, 'identity', 'string'] as [Dialect, any, any]] : []),
    ]);

    describe.each(setUps)('as %s, by %s, in a %s', (dialect, strategy, type) => {
      const own = (id: bigint | number) => (type === 'string' ? String(id) : BigInt(id));
      const shop = () => defineShop(() => SnowflakeId({ strategy, type }));
      const big = BigInt(BIG);
      const countFromBig = (dataSource: DataSource, table: string) =>
        dataSource.query(
          dialect === 'postgres'
            ? `ALTER SEQUENCE ${table}_id_seq RESTART ${BIG}`
            : `ALTER TABLE ${table} AUTO_INCREMENT = ${BIG}`,
        );

      it('takes over the table of @PrimaryGeneratedColumn, with no generator', async () => {
        const url = await createDatabase();
        const before = defineShop(() => PrimaryGeneratedColumn(strategy, { type: 'bigint' }));
        const old = await open(dialect, url, [...before]);
        await old.manager.save(before[0], {});
        const [Order, Item] = shop();
        const { manager: db } = await open(dialect, url, [Order, Item], false);
        // With the type `mysql` on MariaDB, TypeORM finds a change in every nullable column.
        const misread = program === 'mariadb-server' && dialect === 'mysql';
        expect(await driftOf(db.connection)).toEqual(misread ? await driftOf(old) : []);

        const order = await db.save(Order, { items: [{}, {}], related: [{ id: 1 }] });
        expect([order.id, ...idsOf(order.items)]).toEqual([2, 1, 2].map(own));
        const relations = { items: true, related: true };
        expect(await db.findOne(Order, { where: { id: 2 }, relations })).toMatchObject({
          items: [{ orderId: own(2) }, { orderId: own(2) }],
          related: [{ id: own(1) }],
        });
        await db.save(Order, { id: 2, code: 'b' });
        expect(await db.findBy(Order, { code: 'b' })).toMatchObject([{ id: own(2) }]);
        expect((await db.delete(Item, 1)).affected).toBe(1);
      });

      it('gives each row its exact key, and refuses it as a number, once keys are large', async () => {
        const [Order, Item] = shop();
        const dataSource = await open(dialect, await createDatabase(), [Order, Item]);
        const db = dataSource.manager;
        await countFromBig(dataSource, 'orders');
        const rows = [{ code: 'a' }, { code: 'b' }, { code: 'c' }];
        const { identifiers } = await db.insert(Order, rows);
        const saved = await db.save(Order, { code: 'd', items: [{}] });
        expect(idsOf([...rows, saved])).toEqual([0n, 1n, 2n, 3n].map((step) => own(big + step)));
        expect(idsOf(identifiers)).toEqual(idsOf(rows));
        expect(await db.countBy(Item, { orderId: saved.id })).toBe(1);

        const id = Number(saved.id);
        for (const forgetful of [
          () => db.findOneBy(Order, { id }),
          () => db.update(Order, id, { code: 'x' }),
          () => db.save(Order, { id }),
          () => db.delete(Item, { orderId: In([id]) }),
          () => db.findBy(Item, { order: { id } }),
          () => db.insert(Item, { orderId: id }),
        ]) {
          await expect(async () => forgetful()).rejects.toMatchObject(ROUNDED);
        }
      });

      it('leaves no key on a row that was skipped', async () => {
        const Order = new EntitySchema<any>({
          name: 'Order',
          columns: {
            id: snowflakeColumn({ primary: true, strategy, type }),
            code: { type: 'varchar', unique: true },
          },
        });
        const { manager: db } = await open(dialect, await createDatabase(), [Order]);
        const rows: any[] = [{ code: 'a' }, { code: 'a' }];
        for (const row of rows) {
          await db.createQueryBuilder().insert().into(Order).values(row).orIgnore().execute();
        }
        expect(idsOf(rows)).toEqual([own(1), undefined]);
      });

      it('works beside a Snowflake ID in the same row', async () => {
        const Ticket = new EntitySchema<any>({
          name: 'ticket',
          columns: {
            id: snowflakeColumn({ primary: true, strategy, type }),
            publicId: snowflakeColumn({ generated: true, type }),
          },
        });
        const dataSource = await open(dialect, await createDatabase(), [Ticket]);
        cleanUp(useGenerator(createTestGenerator(), dataSource));
        await countFromBig(dataSource, 'ticket');
        const rows = [{}, {}];
        await dataSource.manager.insert(Ticket, rows);
        expect(idsOf(rows)).toEqual([big, big + 1n].map(own));
        expect(await dataSource.manager.find(Ticket, { order: { id: 'ASC' } })).toEqual(rows);
      });

      // On Postgres, TypeORM leaves a supplied key out of the insert.
      if (dialect === 'postgres') return;
      it('keeps supplied keys among counted ones', async () => {
        const [Order, Item] = shop();
        const { manager: db } = await open(dialect, await createDatabase(), [Order, Item]);
        for (const ids of [
          [50, undefined, 7, undefined, big, undefined],
          [big + 9n, big + 5n],
          [big + 20n],
        ]) {
          const rows = ids.map((id, at) => ({ id, code: `${ids.length} ${at}` }));
          await db.insert(Order, rows);
          for (const { id, code } of rows) {
            expect(await db.findOneBy(Order, { code })).toMatchObject({ id });
          }
        }
      });
    });
  });
}

describeWith('postgresql')('an identity key', () => {
  const createDatabase = useDatabases('postgresql');

  it('can be generated always', async () => {
    const options = { strategy: 'identity', generatedIdentity: 'ALWAYS', type: 'string' } as const;
    const entities = defineShop(() => SnowflakeId(options));
    const dataSource = await open('postgres', await createDatabase(), [...entities]);
    await expect(dataSource.query('INSERT INTO item (id) VALUES (1)')).rejects.toThrow(/DEFAULT/);
    expect(await dataSource.manager.save(entities[1], {})).toMatchObject({ id: '1' });
  });
});
