import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from '@jest/globals';
import { SnowflakeModule, SnowflakeService } from 'nestjs-snowflake-id';
import { localStore } from 'nestjs-snowflake-id/core';
import { postgresStore } from 'nestjs-snowflake-id/postgres';
import { DataSource } from 'typeorm';
import { describeWith } from '../../support/describe-with.js';
import { query } from '../../support/postgres.js';
import { eventually } from '../../support/processes.js';
import { usePostgres } from '../../support/databases.js';
import { useApps, useCleanUp, useStateDir } from '../../support/fixtures.js';
import { hasLeaseTable, Note, typeOrm } from '../apps.js';

const records = (url: string) =>
  query(url, `SELECT * FROM snowflake_id.leases WHERE key LIKE 'worker-%' ORDER BY key`);
const nameOf = (url: string) => new URL(url).pathname.slice(1);

describeWith('postgresql')("the lease in the app's database", () => {
  const boot = useApps();
  const cleanUp = useCleanUp();
  const stateDir = useStateDir();
  const server = usePostgres();
  const database = () => server().createDatabase();
  const tablesIn = (...urls: string[]) => Promise.all(urls.map(hasLeaseTable));

  it('gives way to the store option', async () => {
    const [own, chosen] = [await database(), await database()];
    await boot([
      typeOrm(own),
      SnowflakeModule.forRoot({ store: postgresStore({ connectionString: chosen }) }),
    ]);
    expect(await tablesIn(own, chosen)).toEqual([false, true]);
  });

  it('comes before the local store when workerId is given', async () => {
    const url = await database();
    await boot([typeOrm(url), SnowflakeModule.forRoot({ workerId: 4, stateDir: stateDir() })]);
    expect([await hasLeaseTable(url), existsSync(stateDir())]).toEqual([true, false]);
  });

  it('is in the first Postgres DataSource by name when the default is no Postgres', async () => {
    const [a, b] = [await database(), await database()];
    await boot([
      SnowflakeModule.forRoot(),
      typeOrm(undefined, { type: 'sqljs' }),
      typeOrm(b, { name: 'b' }),
      typeOrm(a, { name: 'a' }),
    ]);
    expect(await tablesIn(a, b)).toEqual([true, false]);
  });

  it('is in the DataSource that the dataSource option names', async () => {
    const [main, audit] = [await database(), await database()];
    await boot([
      typeOrm(main),
      typeOrm(audit, { name: 'audit' }),
      SnowflakeModule.forRoot({ dataSource: 'audit' }),
    ]);
    expect(await tablesIn(main, audit)).toEqual([false, true]);
  });

  it.each(['audit', 'settings'])(
    'is refused if that option is %j, which is no DataSource',
    async (dataSource) => {
      const providers = [{ provide: 'settings', useValue: {} }];
      const module = SnowflakeModule.forRoot({ dataSource, workerId: 4, stateDir: stateDir() });
      await expect(boot([module], { providers })).rejects.toThrow('names no DataSource');
    },
  );

  describe('with a DataSource under a token of its own', () => {
    const PG = Symbol('PG');
    async function start(options: object) {
      const url = await database();
      const dataSource = await new DataSource({ type: 'postgres', url }).initialize();
      cleanUp(() => dataSource.destroy());
      const hidden = {
        module: class Database {},
        providers: [{ provide: PG, useFactory: async () => dataSource }],
      };
      await boot([
        SnowflakeModule.forRoot({ workerId: 4, stateDir: stateDir(), ...options }),
        hidden,
      ]);
      return hasLeaseTable(url);
    }

    it('does not give way to the local store unasked', async () => {
      await expect(start({})).rejects.toThrow(/Symbol\(PG\).*`dataSource`.*localStore/);
      expect(await start({ store: localStore({ stateDir: stateDir() }) })).toBe(false);
    });

    it('is there if the dataSource option gives that token', async () => {
      expect(await start({ dataSource: PG })).toBe(true);
    });
  });

  it('is on the master of a replicated DataSource', async () => {
    const [master, slave] = [await database(), await database()];
    const replication = { master: { url: master }, slaves: [{ url: slave }] };
    await boot([typeOrm(undefined, { replication }), SnowflakeModule.forRoot()]);
    expect(await tablesIn(master, slave)).toEqual([true, false]);
  });

  it('follows `extra`', async () => {
    const url = await database();
    await boot([
      typeOrm(undefined, { extra: { connectionString: url } }),
      SnowflakeModule.forRoot(),
    ]);
    expect(await hasLeaseTable(url)).toBe(true);
  });

  it('connects with host options, TLS and a password function', async () => {
    const { data, port, url: admin } = server();
    const { uid, gid } = statSync(data);
    const certify =
      'req -x509 -nodes -newkey rsa:2048 -keyout server.key -out server.crt -subj /CN=localhost';
    execFileSync('openssl', certify.split(' '), { cwd: data, uid, gid, stdio: 'ignore' });
    const rules = join(data, 'pg_hba.conf');
    const onlyTls = 'hostssl all app all scram-sha-256\nhost all app all reject\n';
    writeFileSync(rules, onlyTls + readFileSync(rules, 'utf8'));
    await query(admin, `CREATE ROLE app LOGIN SUPERUSER PASSWORD 'secret'`);
    await query(admin, 'ALTER SYSTEM SET ssl = on');
    await query(admin, 'SELECT pg_reload_conf()');
    await eventually(async () => expect(await query(admin, 'SHOW ssl')).toEqual([{ ssl: 'on' }]));

    const url = await database();
    const credentials = { username: 'app', password: async () => 'secret' };
    const ssl = { ca: readFileSync(join(data, 'server.crt')), servername: 'localhost' };
    const options = { host: '127.0.0.1', port, database: nameOf(url), ssl, ...credentials };
    await boot([typeOrm(undefined, options), SnowflakeModule.forRoot()]);
    expect(await query(url, `SELECT tableowner FROM pg_tables WHERE tablename = 'leases'`)).toEqual(
      [{ tableowner: 'app' }],
    );
  });

  it("is renewed while the app's pool is exhausted", async () => {
    const url = await database();
    const app = await boot([
      typeOrm(url, { poolSize: 1 }),
      SnowflakeModule.forRoot({ leaseMs: 1000 }),
    ]);
    const ids = app.get(SnowflakeService);
    await app.get(DataSource).transaction(async (db) => {
      const pastFirstLease = Date.now() + 1500;
      await eventually(() =>
        expect(ids.decode(ids.nextId()).timestamp).toBeGreaterThan(pastFirstLease),
      );
      await db.getRepository(Note).save({});
    });
    expect(ids.status()).toMatchObject({ state: 'ready', counters: { failedRenewals: 0 } });
  });

  it('outlives dropSchema, and is shared by apps on different schemas', async () => {
    const url = await database();
    await query(url, 'CREATE SCHEMA tenant');
    await boot([typeOrm(url), SnowflakeModule.forRoot()]);
    const before = (await records(url)).map(({ key }) => key);
    await boot([typeOrm(url, { dropSchema: true }), SnowflakeModule.forRoot()]);
    const tenant = {
      dropSchema: true,
      schema: 'tenant',
      extra: { options: '-c search_path=tenant' },
    };
    await boot([typeOrm(url, tenant), SnowflakeModule.forRoot()]);

    const after = (await records(url)).map(({ key }) => key);
    expect(after).toEqual(expect.arrayContaining(before));
    expect(after).toHaveLength(before.length + 2);
  });

  it('leaves no connection open when the claim is refused', async () => {
    const url = await database();
    await (await boot([typeOrm(url), SnowflakeModule.forRoot()])).close();
    const dataSource = await new DataSource({ type: 'postgres', url }).initialize();
    const providers = [{ provide: DataSource, useValue: dataSource }];
    const starting = boot([SnowflakeModule.forRoot({ layout: 'discord' })], { providers });
    await expect(starting).rejects.toMatchObject({ code: 'LAYOUT_MISMATCH' });
    await dataSource.destroy();

    const connections = 'SELECT pid FROM pg_stat_activity WHERE datname = $1';
    // Sooner than the 10 s after which pg closes idle connections by itself.
    await eventually(
      async () => expect(await query(server().url, connections, [nameOf(url)])).toEqual([]),
      8000,
    );
  });
});
