import { afterEach, describe, expect, it } from '@jest/globals';
import { SnowflakeModule, SnowflakeService } from 'nestjs-snowflake-id';
import { createGenerator, layouts, type SnowflakeOptions } from 'nestjs-snowflake-id/core';
import { nextIdSql, postgresStore } from 'nestjs-snowflake-id/postgres';
import { createTestGenerator } from 'nestjs-snowflake-id/testing';
import { SnowflakeId, useGenerator } from 'nestjs-snowflake-id/typeorm';
import { Column, DataSource, type DataSourceOptions, Entity } from 'typeorm';
import { run } from '../../cli/run.js';
import { describeWith } from '../../support/describe-with.js';
import { query } from '../../support/postgres.js';
import { eventually } from '../../support/processes.js';
import { usePostgres } from '../../support/databases.js';
import { useApps, useCleanUp } from '../../support/fixtures.js';
import { hasLeaseTable, optionsFor, typeOrm } from '../apps.js';

@Entity('orders')
class Order {
  @SnowflakeId({ default: () => 'snowflake_id.next_id()' }) id!: string;
  @Column('text', { unique: true, nullable: true }) customer!: string;
}

const entities = [Order];
const SHOP = { namespace: 'shop', epoch: '2024-01-01', datacenterId: 3 };

describeWith('postgresql')('a column whose default is next_id()', () => {
  const server = usePostgres();
  const cleanUp = useCleanUp();
  const start = useApps();
  const variables = { ...process.env };
  afterEach(() => void (process.env = { ...variables }));

  async function open(url: string, more?: object) {
    const dataSource = new DataSource(optionsFor(url, { entities, ...more }) as DataSourceOptions);
    await dataSource.initialize();
    cleanUp(() => dataSource.destroy());
    return dataSource;
  }

  async function generatorOn(connectionString: string, options: SnowflakeOptions) {
    const generator = await createGenerator({
      store: postgresStore({ connectionString }),
      ...options,
    });
    cleanUp(() => generator.close());
    return generator;
  }

  async function expectInstalledFor(url: string, options: SnowflakeOptions, workerId = 31) {
    const [{ id }] = await query(url, 'INSERT INTO orders DEFAULT VALUES RETURNING id');
    const { timestamp, ...fields } = createTestGenerator(options).decode(id);
    expect(fields).toMatchObject({ datacenterId: options.datacenterId ?? 0, workerId });
    expect(Math.abs(Date.now() - timestamp)).toBeLessThan(60_000);
    expect(
      await query(
        url,
        "SELECT namespace FROM snowflake_id.leases WHERE record ->> 'holder' ~ 'next_id'",
      ),
    ).toEqual([{ namespace: options.namespace ?? 'default' }]);
  }

  describe('gets the function from synchronize', () => {
    it("with the app's layout, namespace and datacenter, and not its worker ID", async () => {
      const url = await server().createDatabase();
      const module = SnowflakeModule.forRoot({ ...SHOP, workerId: 5 });
      const app = await start([typeOrm(url, { entities, dropSchema: true }), module]);
      await expectInstalledFor(url, SHOP);
      const { id } = await app.get(DataSource).manager.save(Order, { customer: 'Ada' });
      expect(app.get(SnowflakeService).decode(id).workerId).toBe(5);
    });

    it('with options that arrive after the DataSource has connected', async () => {
      const url = await server().createDatabase();
      async function useFactory() {
        const asked = "SELECT FROM pg_stat_activity WHERE query LIKE 'SELECT proname AS name%'";
        await eventually(async () => expect(await query(url, asked)).not.toEqual([]));
        return SHOP;
      }
      await start([typeOrm(url, { entities }), SnowflakeModule.forRootAsync({ useFactory })]);
      await expectInstalledFor(url, SHOP);
    });

    it("with a generator of the app's own, in Nest or outside", async () => {
      const [inNest, outside] = [await server().createDatabase(), await server().createDatabase()];
      const generator = createTestGenerator(SHOP);
      const app = await start([
        typeOrm(inNest, { entities }),
        SnowflakeModule.forRoot({ generator }),
      ]);
      await app.close();
      cleanUp(useGenerator(generator));
      await open(outside);
      for (const url of [inNest, outside]) await expectInstalledFor(url, SHOP);
    });

    it('with no generator, by the lease table before the variables', async () => {
      const url = await server().createDatabase();
      await generatorOn(url, SHOP);
      process.env.SNOWFLAKE_LAYOUT = 'discord';
      await open(url);
      await expectInstalledFor(url, SHOP);
    });

    it('with no generator and no record, by the variables, on a pool of one', async () => {
      const url = await server().createDatabase();
      Object.assign(process.env, {
        SNOWFLAKE_NAMESPACE: 'shop',
        SNOWFLAKE_EPOCH: '2024-01-01',
        SNOWFLAKE_DATACENTER_ID: '3',
        SNOWFLAKE_WORKER_ID: '5',
        SNOWFLAKE_WORKER_ID_RANGE: '0-7',
      });
      await open(url, { poolSize: 1 });
      await expectInstalledFor(url, SHOP);
    });

    it('only if it is missing, and never from migration:generate', async () => {
      const url = await server().createDatabase();
      const dataSource = await open(url, { synchronize: false });
      await dataSource.driver.createSchemaBuilder().log();
      expect(await hasLeaseTable(url)).toBe(false);
      await query(url, nextIdSql({ workerId: 7 }));
      await dataSource.synchronize(true);
      await expectInstalledFor(url, {}, 7);
    });
  });

  describe('stops synchronize', () => {
    it('while a process has the highest worker ID, with a command that works', async () => {
      const url = await server().createDatabase();
      await generatorOn(url, { ...SHOP, workerId: 31 });
      const { code, message } = await open(url).catch((error) => error);
      expect([code, message]).toEqual([
        'INVALID_COLUMN',
        expect.stringMatching(/31 .* is reserved/),
      ]);
      const command = message.split('npx snowflake-id ')[1].replaceAll("'", '').split(' ');
      // In the copy for older peers, the command would find a peer's older commander.
      await query(url, (await run(command, { root: process.cwd() })).stdout);
      await open(url);
      await expectInstalledFor(url, SHOP, 28);
    });

    it('if the app is about to claim the highest', async () => {
      const url = await server().createDatabase();
      await expect(
        start([typeOrm(url, { entities }), SnowflakeModule.forRoot({ workerId: 1023 })]),
      ).rejects.toThrow(/The app has worker ID 1023, so add --worker-id.*sql --next-id/);
    });

    it("if the app's options wait for the DataSource", async () => {
      const url = await server().createDatabase();
      const module = SnowflakeModule.forRootAsync({ inject: [DataSource], useFactory: () => SHOP });
      await expect(start([typeOrm(url, { entities }), module])).rejects.toThrow(
        /options have not arrived.*sql --next-id/,
      );
    });

    it('if the lease table has several namespaces, until one is named', async () => {
      const url = await server().createDatabase();
      for (const options of [{ namespace: 'blog' }, SHOP]) await generatorOn(url, options);
      await expect(open(url)).rejects.toThrow('Set SNOWFLAKE_NAMESPACE');
      process.env.SNOWFLAKE_NAMESPACE = 'shop';
      await open(url);
      await expectInstalledFor(url, SHOP);
    });
  });

  describe('in a seed script with no generator', () => {
    const seed = async () => (await open(await server().createDatabase(), { poolSize: 1 })).manager;

    it("gets the database's IDs, also in a transaction on the only connection", async () => {
      const manager = await seed();
      const saved = await manager.save(Order, [{ customer: 'Ada' }, { customer: 'Bo' }]);
      saved.push(await manager.transaction((inner) => inner.save(Order, { customer: 'Cy' })));
      expect(await manager.find(Order, { order: { id: 'ASC' } })).toEqual(saved);
      expect(saved.map(({ id }) => layouts.twitter.decode(id).workerId)).toEqual([
        1023, 1023, 1023,
      ]);
    });

    it("gives a skipped entity no other row's ID", async () => {
      const manager = await seed();
      await manager.insert(Order, { customer: 'Ada' });
      const [ada, bo] = manager.create(Order, [{ customer: 'Ada' }, { customer: 'Bo' }]);
      await manager
        .createQueryBuilder()
        .insert()
        .into(Order)
        .values([ada, bo])
        .orIgnore()
        .execute();
      expect(await manager.findOneBy(Order, { customer: 'Bo' })).toEqual(bo);
      expect(ada.id).toBeUndefined();
    });
  });
});
