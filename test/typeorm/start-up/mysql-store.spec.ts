import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import type { INestApplicationContext } from '@nestjs/common';
import { SnowflakeModule, SnowflakeService } from 'nestjs-snowflake-id';
import { DataSource } from 'typeorm';
import { describeEachMysql } from '../../support/describe-with.js';
import { type MysqlServer, mysqlQuery, startMysql } from '../../support/mysql.js';
import { eventually } from '../../support/processes.js';
import { usePostgres } from '../../support/databases.js';
import { useApps, useCleanUp, useStateDir } from '../../support/fixtures.js';
import { hasLeaseTable, migrating, Note, typeOrm } from '../apps.js';

const require = createRequire(import.meta.url);
/** Only TypeORM 0.3 can use the older package `mysql`. It alone exports `getConnection`. */
const OLDEST_DRIVER = 'getConnection' in require('typeorm') ? 'old-mysql' : 'mysql2';

const nameOf = (url: string) => new URL(url).pathname.slice(1);
const holdsLeases = async (url: string) =>
  (await mysqlQuery(url, `SHOW TABLES LIKE 'snowflake_id_leases'`)).length === 1;
const saveNote = async (app: INestApplicationContext) =>
  (await app.get(DataSource).getRepository(Note).save({})).id;

describeEachMysql(
  "the lease in the app's MySQL",
  (program) => {
    const boot = useApps();
    const cleanUp = useCleanUp();
    const stateDir = useStateDir();
    const postgres = usePostgres();
    const keys = mkdtempSync(join(tmpdir(), 'snowflake-tls-'));
    const mysql = (url: string | undefined, more = {}) =>
      typeOrm(url, { type: program === 'mysql-server' ? 'mysql' : 'mariadb', ...more });
    // The old package cannot log in to MySQL 9.
    const driver = program === 'mysql-server' ? 'mysql2' : OLDEST_DRIVER;
    let server: MysqlServer;

    beforeAll(async () => {
      const certify = 'req -x509 -nodes -newkey rsa:2048 -keyout key -out cert -subj /CN=localhost';
      execFileSync('openssl', certify.split(' '), { cwd: keys, stdio: 'ignore' });
      server = await startMysql(program, {
        'ssl-cert': join(keys, 'cert'),
        'ssl-key': join(keys, 'key'),
      });
    });
    afterAll(async () => {
      await server.stop();
      rmSync(keys, { recursive: true });
    });

    const login = (url: string) => ({ username: 'root', database: nameOf(url) });
    const atPort = () => ({ host: '127.0.0.1', port: server.port });

    it.each<[string, (url: string) => object]>([
      ['type mysql', (url) => ({ type: 'mysql', url })],
      ['a socket', (url) => ({ ...login(url), ...atPort(), port: 1, socketPath: server.socket })],
      [
        '`extra`',
        (url) => ({ ...login('mysql:/app'), ...atPort(), extra: { database: nameOf(url) } }),
      ],
      [
        'replication',
        (url) => ({ replication: { master: { url }, slaves: [{ url: server.url }] } }),
      ],
      [`the driver ${driver}`, (url) => ({ url, driver: require(driver) })],
    ])('connects as a DataSource with %s does', async (_, optionsFor) => {
      const url = await server.createDatabase();
      await boot([
        mysql(undefined, { ...optionsFor(url), synchronize: false }),
        SnowflakeModule.forRoot(),
      ]);
      expect([await holdsLeases(url), await holdsLeases(server.url)]).toEqual([true, false]);
    });

    it('connects with TLS, as a user with a password and rights on one database', async () => {
      const url = await server.createDatabase();
      await mysqlQuery(
        url,
        `CREATE USER app@localhost IDENTIFIED BY 'p@ss/word' REQUIRE SSL;
       GRANT ALL ON ${nameOf(url)}.* TO app@localhost`,
      );
      const ssl = { ca: readFileSync(join(keys, 'cert')) };
      await boot([
        mysql(url.replace('root', 'app:p%40ss%2Fword'), { ssl }),
        SnowflakeModule.forRoot(),
      ]);
      expect(await holdsLeases(url)).toBe(true);
    });

    it('says so if the DataSource has no database', async () => {
      const options = { ...atPort(), username: 'root', entities: [] };
      await expect(boot([mysql(undefined, options), SnowflakeModule.forRoot()])).rejects.toThrow(
        'names no database',
      );
    });

    it('serves the inserts of a migration', async () => {
      class Seed1700000000000 {
        async up({ manager }: DataSource) {
          await manager.query(`CREATE TABLE note (id bigint PRIMARY KEY, text char(9) DEFAULT '')`);
          await manager.save(Note, { text: 'seed' });
        }
      }
      const url = await server.createDatabase();
      const options = { ...migrating, migrations: [Seed1700000000000], dropSchema: true };
      await boot([mysql(url, options), SnowflakeModule.forRoot()]);
      expect(await mysqlQuery(url, 'SELECT id FROM note')).toEqual([
        { id: expect.stringMatching(/^\d{19}$/) },
      ]);
    });

    it('checks a workerId there, and not in local files', async () => {
      const url = await server.createDatabase();
      await boot([mysql(url), SnowflakeModule.forRoot({ workerId: 4, stateDir: stateDir() })]);
      const held = `SELECT 1 FROM snowflake_id_leases WHERE name = 'worker-0-4'`;
      expect(await mysqlQuery(url, held)).toHaveLength(1);
    });

    it('is in Postgres if the app has both, unless `dataSource` says otherwise', async () => {
      for (const dataSource of [undefined, 'default']) {
        const [main, audit] = [await server.createDatabase(), await postgres().createDatabase()];
        await boot([
          mysql(main),
          typeOrm(audit, { name: 'audit' }),
          SnowflakeModule.forRoot({ dataSource }),
        ]);
        const inMysql = dataSource === 'default';
        expect([await holdsLeases(main), await hasLeaseTable(audit)]).toEqual([inMysql, !inMysql]);
      }
    });

    it('does not pass over a Postgres DataSource under a token of its own', async () => {
      const hidden = await new DataSource({ type: 'postgres', url: postgres().url }).initialize();
      cleanUp(() => hidden.destroy());
      const database = {
        module: class Pg {},
        providers: [{ provide: 'PG', useFactory: async () => hidden }],
      };
      const imports = [mysql(await server.createDatabase()), database, SnowflakeModule.forRoot()];
      await expect(boot(imports)).rejects.toThrow(/token PG, yet it would lease from MySQL/);
    });

    it('is left alone by synchronize, and written again after dropSchema', async () => {
      const url = await server.createDatabase();
      const app = await boot([mysql(url), SnowflakeModule.forRoot({ leaseMs: 3000 })]);
      const own = `SELECT 1 FROM snowflake_id_leases
      WHERE name = 'worker-0-${app.get(SnowflakeService).status().workerId}'`;
      await app.get(DataSource).synchronize();
      expect(await mysqlQuery(url, own)).toHaveLength(1);

      const before = await saveNote(app);
      await app.get(DataSource).synchronize(true);
      await eventually(async () => expect(await mysqlQuery(url, own)).toHaveLength(1));
      expect(BigInt(await saveNote(app))).toBeGreaterThan(BigInt(before));
    });

    it('is taken after dropSchema has run, in each of several starts', async () => {
      const url = await server.createDatabase();
      for (let run = 0; run < 2; run++) {
        const app = await boot([mysql(url, { dropSchema: true }), SnowflakeModule.forRoot()]);
        expect(await holdsLeases(url)).toBe(true);
        await saveNote(app);
        await app.close();
      }
    });

    it('gives four apps with no options four worker IDs, which go on through a crash', async () => {
      const url = await server.createDatabase();
      await mysqlQuery(url, `CREATE TABLE note (id bigint PRIMARY KEY, text char(9) DEFAULT '')`);
      const apps = await Promise.all(
        [1, 2, 3, 4].map(() =>
          boot([mysql(url, { synchronize: false }), SnowflakeModule.forRoot()]),
        ),
      );
      const services = apps.map((app) => app.get(SnowflakeService));
      const workersOf = (ids: string[]) => ids.map((id) => services[0].decode(id).workerId);
      const before = workersOf(await Promise.all(apps.map(saveNote)));
      expect(new Set(before).size).toBe(4);

      await server.crash();
      expect(workersOf(services.map((ids) => ids.nextString()))).toEqual(before);
      await server.resume();
      const renewed = `SELECT 1 FROM snowflake_id_leases WHERE name LIKE 'worker-%' AND writes > 1`;
      await eventually(async () => expect(await mysqlQuery(url, renewed)).toHaveLength(4));
      expect(workersOf(await Promise.all(apps.map(saveNote)))).toEqual(before);
      expect(services.map((ids) => ids.status().state)).toEqual(Array(4).fill('ready'));
    });
  },
  'postgresql',
);
