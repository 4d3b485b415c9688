import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { Controller, Get } from '@nestjs/common';
import { Test } from '@nestjs/testing';
import { TypeOrmModule } from '@nestjs/typeorm';
import { SnowflakeModule, SnowflakeService } from 'nestjs-snowflake-id';
import { postgresStore } from 'nestjs-snowflake-id/postgres';
import {
  createTestGenerator,
  SnowflakeTestingModule,
  withTestIds,
} from 'nestjs-snowflake-id/testing';
import { SnowflakeId } from 'nestjs-snowflake-id/typeorm';
import { DataSource, Entity } from 'typeorm';
import { describeWith } from '../support/describe-with.js';
import { type PostgresServer, query, startPostgres } from '../support/postgres.js';
import { eventually } from '../support/processes.js';
import { startProxy } from '../support/proxy.js';
import { ADAPTERS, startApp } from './apps.js';

@Entity()
class Note {
  @SnowflakeId() id!: bigint;
}

@Controller()
class Notes {
  constructor(
    private readonly dataSource: DataSource,
    private readonly ids: SnowflakeService,
  ) {}
  @Get('insert') insert() {
    return this.dataSource.manager.save(new Note());
  }
  @Get('id') id() {
    return this.ids.nextId();
  }
  @Get('plain') plain() {
    return 'plain';
  }
}

describeWith('postgresql')('On Postgres', () => {
  let postgres: PostgresServer;
  beforeAll(async () => void (postgres = await startPostgres()));
  afterAll(() => postgres.stop());
  const typeOrm = (url: string) =>
    TypeOrmModule.forRoot({ type: 'postgres', url, entities: [Note], synchronize: true });

  it.each([
    ['the testing module', SnowflakeTestingModule, (builder: any) => builder],
    ['withTestIds', SnowflakeModule, withTestIds],
  ])('%s gives inserts repeatable IDs, with no lease', async (_, module, adapt) => {
    const url = await postgres.createDatabase();
    const builder = Test.createTestingModule({ imports: [typeOrm(url), module.forRoot()] });
    const app = await adapt(builder).compile();
    const notes: Note[] = await app.get(DataSource).manager.save([new Note(), new Note()]);
    await app.close();
    expect(notes.map(({ id }) => id)).toEqual(createTestGenerator().nextIds(2));
    expect(await query(url, "SELECT FROM pg_namespace WHERE nspname = 'snowflake_id'")).toEqual([]);
  });

  it('lets one app after another insert into a database that persists', async () => {
    const url = await postgres.createDatabase();
    for (const count of [1, 2, 3]) {
      const builder = Test.createTestingModule({
        imports: [typeOrm(url), SnowflakeModule.forRoot()],
      });
      const app = await withTestIds(builder, { startAt: new Date() }).compile();
      await app.get(DataSource).manager.insert(Note, {});
      expect(await app.get(DataSource).manager.count(Note)).toBe(count);
      await app.close();
    }
  });

  describe.each(ADAPTERS)('and %s', (adapter) => {
    const start = async (storePort: number) => {
      const url = await postgres.createDatabase();
      const store = postgresStore({ connectionString: url.replace(/:\d+/, `:${storePort}`) });
      const imports = [typeOrm(url), SnowflakeModule.forRoot({ store, leaseMs: 1000 })];
      return startApp(adapter, { imports, controllers: [Notes] });
    };

    it('answers 503 while the store is down, serves other routes, and recovers', async () => {
      const proxy = await startProxy(postgres.port);
      try {
        await using server = await start(proxy.port);
        proxy.set('drop');
        await eventually(async () => expect((await server.get('/id')).status).toBe(503));
        const insert = server.get('/insert');
        expect(await Promise.race([insert, server.get('/plain')])).toMatchObject({ text: 'plain' });
        expect(await insert).toMatchObject({
          status: 503,
          text: expect.stringContaining('LEASE_LAPSED'),
        });
        proxy.set('pass');
        await eventually(async () => expect((await server.get('/insert')).status).toBe(200));
      } finally {
        await proxy.stop();
      }
    });

    it('serves the first request after a freeze that outlasted the lease', async () => {
      await using server = await start(postgres.port);
      await server.get('/plain');
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2500);
      expect(() => server.app.get(SnowflakeService).nextId()).toThrow('lease');
      expect((await server.get('/id')).text).toMatch(/^"\d{19}"$/);
    });
  });
});
