import { describe, expect, it, jest } from '@jest/globals';
import { Injectable, Logger, Module } from '@nestjs/common';
import { Test } from '@nestjs/testing';
import { getDataSourceToken, TypeOrmModule } from '@nestjs/typeorm';
import {
  SnowflakeModule,
  type SnowflakeModuleOptions,
  SnowflakeService,
} from 'nestjs-snowflake-id';
import { layouts } from 'nestjs-snowflake-id/core';
import { createdBetween, SnowflakeId, useGenerator } from 'nestjs-snowflake-id/typeorm';
import { DataSource, type DataSourceOptions, Entity } from 'typeorm';
import { describeWith } from '../../support/describe-with.js';
import { query } from '../../support/postgres.js';
import { eventually } from '../../support/processes.js';
import { usePostgres } from '../../support/databases.js';
import { useApps, useCleanUp } from '../../support/fixtures.js';
import { hasLeaseTable, migrating, Note, optionsFor, typeOrm } from '../apps.js';

type App = { get(token: unknown): any };

const addNote = async (dataSource: DataSource) =>
  (await dataSource.manager.getRepository(Note).save({})).id;
const ageOf = (id: string, layout = layouts.twitter) =>
  Math.abs(Date.now() - layout.decode(id).timestamp);

/** The ID carries the app's worker ID, and the present time on the app's layout. */
function expectFrom(app: App, id: string) {
  const ids: SnowflakeService = app.get(SnowflakeService);
  expect(ids.decode(id).workerId).toBe(ids.status().workerId);
  expect(ageOf(id, ids.layout)).toBeLessThan(600_000);
}

async function expectSeedFrom(app: App, token: unknown = DataSource) {
  expectFrom(app, (await app.get(token).manager.findOneBy(Note, { text: 'seed' })).id);
}

const migrationStarted = (url: string) =>
  eventually(async () => {
    const waiting = `SELECT 1 FROM pg_stat_activity WHERE datname = current_database()
      AND state = 'idle in transaction' AND query LIKE 'CREATE TABLE note%'`;
    expect(await query(url, waiting)).toHaveLength(1);
  });

describeWith('postgresql')('entities in a Nest app', () => {
  const boot = useApps();
  const cleanUp = useCleanUp();
  const server = usePostgres();
  const database = () => server().createDatabase();

  async function byHand(url: string, more?: object) {
    const dataSource = await new DataSource(
      optionsFor(url, more) as DataSourceOptions,
    ).initialize();
    cleanUp(() => dataSource.isInitialized && dataSource.destroy());
    return dataSource;
  }

  describe('migrationsRun', () => {
    const setUps: Record<string, (url: string) => any> = {
      forRoot: (url) => typeOrm(url, migrating),
      autoLoadEntities: (url) => typeOrm(url, { ...migrating, autoLoadEntities: true }),
      forRootAsync: (url) =>
        TypeOrmModule.forRootAsync({ useFactory: async () => optionsFor(url, migrating) }),
      'a dataSourceFactory with options of its own': (url) =>
        TypeOrmModule.forRootAsync({
          useFactory: () => ({}),
          dataSourceFactory: () => byHand(url, migrating),
        }),
      'a provider of the user': (url) => ({
        module: class Database {},
        providers: [{ provide: DataSource, useFactory: () => byHand(url, migrating) }],
      }),
    };

    it.each(Object.keys(setUps))('inserts with %s', async (name) => {
      const url = await database();
      await expectSeedFrom(await boot([setUps[name](url), SnowflakeModule.forRoot()]));
      expect(await hasLeaseTable(url)).toBe(true);
    });

    it('waits for options that come later than the migration', async () => {
      const url = await database();
      const useFactory = () => migrationStarted(url).then(() => ({ layout: layouts.sonyflake }));
      await expectSeedFrom(
        await boot([SnowflakeModule.forRootAsync({ useFactory }), typeOrm(url, migrating)]),
      );
    });

    it('says why start-up hangs when the options and the migration wait for each other', async () => {
      const { setTimeout } = globalThis;
      const hurry = (run: any, ms: number, ...args: any[]) =>
        setTimeout(run, ms === 20_000 ? 0 : ms, ...args);
      const timer = jest.spyOn(globalThis, 'setTimeout').mockImplementation(hurry as any);
      const warn = jest.spyOn(Logger.prototype, 'warn');
      cleanUp(() => [timer, warn].forEach((spy) => spy.mockRestore()));
      // These options give in once the warning is out; those that inject the DataSource never do.
      const useFactory = async () => {
        await eventually(() => expect(warn.mock.calls.join()).toContain("the module's options"));
        return {};
      };
      const orm = typeOrm(await database(), migrating);
      await expectSeedFrom(await boot([SnowflakeModule.forRootAsync({ useFactory }), orm]));
    });

    it('leases from the default DataSource when another one migrates', async () => {
      const [main, other] = [await database(), await database()];
      const app = await boot([
        typeOrm(other, { ...migrating, name: 'audit' }),
        typeOrm(main),
        SnowflakeModule.forRoot(),
      ]);
      await expectSeedFrom(app, getDataSourceToken('audit'));
      expect([await hasLeaseTable(main), await hasLeaseTable(other)]).toEqual([true, false]);
    });

    it.each([0, 1])(
      'tells two opaque factories apart when number %i migrates',
      async (migrates) => {
        const urls = [await database(), await database()];
        const modules = [undefined, 'audit'].map((name, index) =>
          TypeOrmModule.forRootAsync({
            name,
            useFactory: () => ({ name }),
            async dataSourceFactory() {
              if (index === migrates) return byHand(urls[index], migrating);
              await migrationStarted(urls[migrates]);
              return byHand(urls[index]);
            },
          }),
        );
        await boot([...modules, SnowflakeModule.forRoot()]);
        expect(await Promise.all(urls.map(hasLeaseTable))).toEqual([true, false]);
      },
    );

    it("does not start on a lease in a stray DataSource's database", async () => {
      const [main, other] = [await database(), await database()];
      const useFactory = () => byHand(other, migrating).then(() => byHand(main));
      const providers = [{ provide: 'DATA_SOURCE', useFactory }];
      const starting = boot([SnowflakeModule.forRoot()], { providers });
      await expect(starting).rejects.toThrow(/Say where to lease/);
    });

    it('inserts from the default DataSource and a named one at once', async () => {
      const [main, other] = [await database(), await database()];
      const app = await boot([
        typeOrm(other, { ...migrating, name: 'audit' }),
        typeOrm(main, migrating),
        SnowflakeModule.forRoot(),
      ]);
      await expectSeedFrom(app);
      await expectSeedFrom(app, getDataSourceToken('audit'));
      expect([await hasLeaseTable(main), await hasLeaseTable(other)]).toEqual([true, false]);
    });

    it.each([
      [DataSource, 'DATA_SOURCE'],
      ['DATA_SOURCE', DataSource],
    ])('inserts when %p has the alias %p', async (token, alias) => {
      const url = await database();
      const providers = [
        { provide: token, useFactory: () => byHand(url, migrating) },
        { provide: alias, useExisting: token },
      ];
      await expectSeedFrom(await boot([SnowflakeModule.forRoot()], { providers }));
    });

    it('inserts under a token that the dataSource option gives', async () => {
      const url = await database();
      const providers = [{ provide: 'PG', useFactory: () => byHand(url, migrating) }];
      await expectSeedFrom(
        await boot([SnowflakeModule.forRoot({ dataSource: 'PG' })], { providers }),
        'PG',
      );
    });

    describe('while another DataSource waits for the one that migrates', () => {
      async function start(options: SnowflakeModuleOptions) {
        const [main, other] = [await database(), await database()];
        const audit = TypeOrmModule.forRootAsync({
          name: 'audit',
          inject: [DataSource],
          useFactory: () => optionsFor(other, { name: 'audit' }),
        });
        // The module gives the other DataSource 15 s to connect.
        const { setTimeout } = globalThis;
        const hurry = (run: any, ms: number, ...args: any[]) =>
          setTimeout(run, ms === 15_000 ? 0 : ms, ...args);
        const spy = jest.spyOn(globalThis, 'setTimeout').mockImplementation(hurry as any);
        cleanUp(() => spy.mockRestore());
        return boot([typeOrm(main, migrating), audit, SnowflakeModule.forRoot(options)]);
      }

      it('asks for the dataSource option', async () => {
        await expect(start({})).rejects.toThrow("forRoot({ dataSource: 'default' })");
      });

      it('inserts with it', async () => {
        await expectSeedFrom(await start({ dataSource: 'default' }));
      });
    });

    it('refuses to guess between two apps that start at the same time', async () => {
      const urls = [await database(), await database()];
      let proceed!: () => void;
      const held = new Promise<void>((resolve) => (proceed = resolve));
      const useFactory = jest.fn(() => held.then(() => optionsFor(urls[0])));
      const first = boot([TypeOrmModule.forRootAsync({ useFactory }), SnowflakeModule.forRoot()]);
      await eventually(() => expect(useFactory).toHaveBeenCalled());
      await expect(boot([typeOrm(urls[1], migrating), SnowflakeModule.forRoot()])).rejects.toThrow(
        'one after the other',
      );
      proceed();
      const app = await first;
      expectFrom(app, await addNote(app.get(DataSource)));
    });
  });

  it('serves async factories and onModuleInit of modules that come first', async () => {
    @Injectable()
    class Seeder {
      id = '';
      constructor(private readonly dataSource: DataSource) {}
      async onModuleInit() {
        this.id = await addNote(this.dataSource);
      }
    }
    const found = (dataSource: DataSource) =>
      dataSource.manager.countBy(Note, { id: createdBetween(null, '2020-01-01') });
    @Module({
      providers: [
        Seeder,
        { provide: 'seeded', inject: [DataSource], useFactory: addNote },
        { provide: 'found', inject: [DataSource], useFactory: found },
      ],
    })
    class Early {}

    const app = await boot([Early, typeOrm(await database()), SnowflakeModule.forRoot()]);
    expectFrom(app, app.get('seeded'));
    expectFrom(app, app.get(Seeder).id);
    expect(app.get('found')).toBe(0);
  });

  it('serves a DataSource after destroy() and initialize(), and one made by hand', async () => {
    const app = await boot([typeOrm(await database()), SnowflakeModule.forRoot()]);
    await app.get(DataSource).destroy();
    expectFrom(app, await addNote(await app.get(DataSource).initialize()));
    expectFrom(app, await addNote(await byHand(await database())));
  });

  it('follows a service that a test overrides', async () => {
    const app = await Test.createTestingModule({
      imports: [typeOrm(await database(), migrating), SnowflakeModule.forRoot()],
    })
      .overrideProvider(SnowflakeService)
      .useValue({ nextIdsAsync: async () => [42n] })
      .compile();
    cleanUp(() => app.close());
    expect(await app.get(DataSource).manager.find(Note)).toEqual([{ id: '42', text: 'seed' }]);
  });

  it('refuses a number property at start-up, unless the layout has 53 bits', async () => {
    @Entity()
    class Narrow {
      @SnowflakeId() id!: number;
    }
    const start = async (layout: 'twitter' | 'safe53') =>
      boot([
        typeOrm(await database(), { entities: [Narrow] }),
        SnowflakeModule.forRoot({ layout }),
      ]);

    await expect(start('twitter')).rejects.toThrow(/Narrow\.id is a number.*`type` option/);
    const { manager } = (await start('safe53')).get(DataSource);
    const { id } = await manager.getRepository(Narrow).save({});
    expect(Number.isSafeInteger(id)).toBe(true);
    expect(await manager.findBy(Narrow, { id })).toEqual([{ id }]);
  });

  describe('two apps in one process', () => {
    const cases: [string, boolean, object][] = [
      ['the same database', true, {}],
      ['the same database and other layouts', true, { layout: 'sonyflake', namespace: 'b' }],
      ['other databases and layouts', false, { layout: 'sonyflake' }],
    ];

    describe.each(cases)('on %s', (_, shared, options) => {
      it.each([0, 1])('use their own generators, also after app %i closes', async (closing) => {
        const url = await database();
        const apps = [
          await boot([typeOrm(url), SnowflakeModule.forRoot()]),
          await boot([typeOrm(shared ? url : await database()), SnowflakeModule.forRoot(options)]),
        ];
        for (const app of apps) expectFrom(app, await addNote(app.get(DataSource)));

        const [closed] = apps.splice(closing, 1);
        await closed.close();
        expectFrom(apps[0], await addNote(apps[0].get(DataSource)));

        const orphan = await closed.get(DataSource).initialize();
        await expect(addNote(orphan)).rejects.toMatchObject({ code: 'CLOSED' });
      });
    });

    it('give a DataSource made by hand to the app on its database, or ask', async () => {
      const urls = [await database(), await database(), await database()];
      const first = await boot([typeOrm(urls[0]), SnowflakeModule.forRoot({ layout: 'discord' })]);
      await boot([typeOrm(urls[1]), SnowflakeModule.forRoot()]);
      expectFrom(first, await addNote(await byHand(urls[0])));

      const stray = await byHand(urls[2]);
      await expect(addNote(stray)).rejects.toThrow(/useGenerator\(app\.get\(SnowflakeService\)/);
      cleanUp(useGenerator(first.get(SnowflakeService), stray));
      expectFrom(first, await addNote(stray));
    });
  });
});
