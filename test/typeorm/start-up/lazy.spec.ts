import { expect, it } from '@jest/globals';
import { snowflakeConfig, SnowflakeModule, SnowflakeService } from 'nestjs-snowflake-id';
import { createGenerator } from 'nestjs-snowflake-id/core';
import { mysqlStore } from 'nestjs-snowflake-id/mysql';
import { postgresStore } from 'nestjs-snowflake-id/postgres';
import { DataSource } from 'typeorm';
import { listLeases } from '../../../libs/snowflake/src/lease/list-leases.js';
import { describeWith } from '../../support/describe-with.js';
import { mysqlQuery } from '../../support/mysql.js';
import { query } from '../../support/postgres.js';
import { eventually } from '../../support/processes.js';
import { SERVERS, useDatabases } from '../../support/databases.js';
import { useApps, useCleanUp } from '../../support/fixtures.js';
import { migrating, Note, typeOrm } from '../apps.js';

const POSTGRES = {
  query,
  store: (connectionString: string) => postgresStore({ connectionString }),
  addReader: 'CREATE ROLE reader LOGIN; GRANT SELECT ON note TO reader',
  otherSessions: `SELECT pid FROM pg_stat_activity
    WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()`,
};
const MYSQL = {
  query: mysqlQuery,
  store: (uri: string) => mysqlStore({ uri }),
  addReader: `CREATE USER reader@'127.0.0.1'; GRANT SELECT ON note TO reader@'127.0.0.1'`,
  otherSessions: `SELECT id FROM information_schema.processlist
    WHERE db = DATABASE() AND id <> CONNECTION_ID()`,
};

for (const { program, dialects } of SERVERS) {
  describeWith(program)(`a lazy generator on ${program}`, () => {
    const newDatabase = useDatabases(program);
    const boot = useApps();
    const cleanUp = useCleanUp();
    const [type] = dialects;
    const server = type === 'postgres' ? POSTGRES : MYSQL;
    const leases = async (url: string) =>
      (await listLeases(server.store(url))).map(({ state }) => state);
    const expectSessions = (url: string, count: number) =>
      eventually(async () =>
        expect(await server.query(url, server.otherSessions)).toHaveLength(count),
      );

    async function startApp(
      url: string,
      module: ReturnType<typeof SnowflakeModule.forRoot>,
      more = {},
    ) {
      const app = await boot([typeOrm(url, { type, ...more }), module]);
      return { ids: app.get(SnowflakeService), notes: app.get(DataSource).getRepository(Note) };
    }

    it('has a connection and a worker ID only while IDs are needed', async () => {
      const url = await newDatabase();
      const ids = await createGenerator({ store: server.store(url), lazy: true, leaseMs: 1000 });
      cleanUp(() => ids.close());
      await expectSessions(url, 0);
      const [first] = await ids.nextIdsAsync(1);
      const busy = setInterval(() => void ids.nextIdsAsync(1), 100);
      await expectSessions(url, 1).finally(() => clearInterval(busy));

      await eventually(async () => expect(await leases(url)).toEqual(['released']));
      await expectSessions(url, 0);
      expect(ids.status().state).toBe('idle');
      expect(() => ids.nextId()).toThrow('nextIdsAsync');
      expect(await eventually(() => ids.nextId())).toBeGreaterThan(first);
    });

    it('claims for the first inserts of a Nest app, and again after it was idle', async () => {
      const url = await newDatabase();
      const { ids, notes } = await startApp(
        url,
        SnowflakeModule.forRoot({ lazy: true, leaseMs: 1000 }),
      );
      expect([ids.status().state, await leases(url)]).toEqual(['idle', []]);

      const saved = await Promise.all(Array.from({ length: 20 }, () => notes.save({})));
      expect(await leases(url)).toHaveLength(1);
      await eventually(async () => expect(await leases(url)).toEqual(['released']));
      const { identifiers } = await notes.manager.transaction((inside) => inside.insert(Note, {}));
      const stored = await notes.find({ order: { id: 'ASC' } });
      expect(stored.map(({ id }) => id)).toEqual([
        ...saved.map(({ id }) => id).sort(),
        identifiers[0].id,
      ]);
    });

    it('starts from SNOWFLAKE_LAZY under a role that may only read', async () => {
      const url = await newDatabase();
      const note = await (await startApp(url, SnowflakeModule.forRoot())).notes.save({});
      await server.query(url, server.addReader);
      process.env.SNOWFLAKE_LAZY = 'true';
      cleanUp(() => delete process.env.SNOWFLAKE_LAZY);

      const { ids, notes } = await startApp(
        url.replace(/\w+@/, 'reader@'),
        SnowflakeModule.forRootAsync(snowflakeConfig.asProvider()),
        { synchronize: false },
      );
      expect(await notes.findOneByOrFail({ id: note.id })).toEqual(note);
      await expect(notes.save({})).rejects.toMatchObject({ code: 'STORE_NOT_SET_UP' });
      expect(ids.status()).toMatchObject({ state: 'idle', reason: expect.any(String) });
      expect(await notes.count()).toBe(1);
    });

    if (type !== 'postgres') return;
    it('gives IDs to a migration that runs at start-up', async () => {
      const module = SnowflakeModule.forRoot({ lazy: true });
      const { ids, notes } = await startApp(await newDatabase(), module, migrating);
      const [seed] = await notes.find();
      expect(ids.decode(seed.id).workerId).toBe(ids.status().workerId);
    });
  });
}
