// The MySQL store on servers, users and connections that are set up in unusual ways.
import { execFileSync } from 'node:child_process';
import { expect, it } from '@jest/globals';
import mysql from 'mysql2';
import { mysqlStore } from 'nestjs-snowflake-id/mysql';
import { listLeases } from '../../../libs/snowflake/src/lease/list-leases.js';
import { mysqlStoreWith } from '../../../libs/snowflake/src/stores/mysql/store.js';
import { MAIN } from '../../cli/run.js';
import { describeEachMysql } from '../../support/describe-with.js';
import { mysqlQuery } from '../../support/mysql.js';
import { eventually } from '../../support/processes.js';
import { startProxy } from '../../support/proxy.js';
import { useMysql } from '../../support/databases.js';
import { useGenerators } from '../../support/generators.js';
import { useMysqlConnections } from '../../support/mysql-connections.js';
import { script } from '../script.js';
import { databaseOf, TABLE } from './rig.js';

it.each([
  undefined,
  {},
  { uri: '' },
  { host: 'db' },
  { uri: 'mysql://me:secret@db' },
  { uri: 'secret' },
])('refuses %j, which names no database', (options) => {
  expect(() => mysqlStore(options!)).toThrow(/^(?!.*secret).*needs a database/);
});

describeEachMysql('the MySQL store', (program) => {
  const isMariadb = program === 'mariadb-server';
  const server = useMysql(program, {
    autocommit: 0,
    'completion-type': 'CHAIN',
    'default-storage-engine': 'MyISAM',
    'default-time-zone': '+05:45',
    'sql-mode': `ANSI,NO_BACKSLASH_ESCAPES${isMariadb ? ',ORACLE,EMPTY_STRING_IS_NULL' : ''}`,
    'transaction-isolation': 'READ-UNCOMMITTED',
    [isMariadb ? 'sql-safe-updates' : 'sql-require-primary-key']: 1,
  });
  const start = useGenerators();
  const { client, session } = useMysqlConnections();
  const admin = (text: string) => mysqlQuery(server().url, text);

  /** A new database, and a user with these rights on it. */
  async function userWith(rights: string) {
    const url = await server().createDatabase();
    const user = databaseOf(url);
    await admin(`CREATE USER ${user}@localhost; GRANT ${rights} ON ${user}.* TO ${user}@localhost`);
    const threads = () =>
      admin(`SELECT id FROM information_schema.processlist WHERE user = '${user}'`);
    return { url, user, uri: url.replace('root', user), threads };
  }

  it("commits, keeps text and tells the time whatever the server's defaults are", async () => {
    const url = await server().createDatabase();
    const [one, other] = [await client(url), await client(url)];
    const value = JSON.stringify(`it's \\ "é" 😀`);
    await other.read();
    expect(await one.put('a', value)).toBe(true);
    const before = Date.now();
    const { entries, now } = await other.read();
    expect(entries.get('a')?.value).toBe(value);
    expect([before <= now!, now! <= Date.now()]).toEqual([true, true]);
    // An open transaction would make this wait.
    await mysqlQuery(url, `SET lock_wait_timeout = 0; LOCK TABLES ${TABLE} WRITE`);
    expect(await mysqlQuery(url, 'SHOW TABLE STATUS')).toMatchObject([{ Engine: 'InnoDB' }]);
  });

  it("is not misled by the app's settings for its connections", async () => {
    const url = await server().createDatabase();
    const { put, read } = await client(`${url}?rowsAsArray=true`, {
      charset: 'latin1',
      flags: ['-MULTI_STATEMENTS'],
      namedPlaceholders: true,
      nestTables: true,
      queryFormat: () => 'SELECT nonsense',
      typeCast: () => 0,
    });
    expect(await put('a', '"😀"')).toBe(true);
    expect((await read()).entries.get('a')?.value).toBe('"😀"');
  });

  it('counts a write of the same record where only changed rows are reported', async () => {
    const url = `${await server().createDatabase()}?flags=-FOUND_ROWS`;
    const { put } = await client(url);
    expect([await put('a', '1'), await put('a', '1')]).toEqual([true, true]);
    const [[{ writes }], { affectedRows }] = await mysqlQuery(
      url,
      `SELECT writes FROM ${TABLE} WHERE name = 'a';
       UPDATE ${TABLE} SET record = '1' WHERE namespace = 'default' AND name = 'a'`,
    );
    expect({ writes, affectedRows }).toEqual({ writes: '2', affectedRows: 0 });
  });

  it('makes its table once when many start, with rights on one database only', async () => {
    const { uri, url } = await userWith('SELECT, INSERT, UPDATE, CREATE');
    const crowd = await Promise.all(
      Array.from({ length: 12 }, () => start({ store: mysqlStore({ uri }) })),
    );
    expect(new Set(crowd.map((ids) => ids.status().workerId)).size).toBe(12);
    expect(await (await client(uri)).mark()).toBe(await (await client(url)).mark());
  });

  it('tells a user that may not create tables what to have applied, which works', async () => {
    const { uri, url, user } = await userWith('SHOW VIEW');
    const refusal = await start({ store: mysqlStore({ uri }) }).catch((error) => error);
    expect(refusal).toMatchObject({ code: 'STORE_NOT_SET_UP' });
    const [, command, grant] = /`snowflake-id (.*)`.*(GRANT .*)/.exec(refusal.message)!;
    const printed = execFileSync(process.execPath, [MAIN, ...command.split(' ')]).toString();
    await mysqlQuery(url, printed + printed + grant.replace('<user>', `${user}@localhost`));
    await (await start({ store: mysqlStore({ uri }), workerId: 7 })).close();
    expect(await listLeases(mysqlStore({ uri }))).toMatchObject([{ state: 'released' }]);
  });

  it.each([
    ['table', `LOCK TABLES ${TABLE} WRITE`],
    ['rows', `START TRANSACTION; SELECT * FROM ${TABLE} FOR UPDATE`],
    ['whole server', 'FLUSH TABLES WITH READ LOCK'],
  ])('keeps to one connection under a lock on the %s, and recovers', async (_, lock) => {
    const { uri, url, threads } = await userWith('ALL');
    const { put } = await client(uri);
    const before = await threads();
    const locker = await session(url);
    await locker.query(lock);
    await expect(put('a', '1')).rejects.toThrow(/in time.*lock on snowflake_id_leases/);
    expect(await threads()).toEqual(before);
    await locker.query('ROLLBACK; UNLOCK TABLES');
    expect(await put('a', '1')).toBe(true);
    expect(await threads()).toEqual(before);
  });

  it('holds no lock for long if a write fails and its process then falls silent', async () => {
    const { uri, url, threads } = await userWith('ALL');
    const proxy = await startProxy(server().port);
    try {
      const { put } = await client(uri.replace(`:${server().port}`, `:${proxy.port}`));
      await put('a', '1');
      const locker = await session(url);
      await locker.query(
        `START TRANSACTION; UPDATE ${TABLE} SET writes = 0 WHERE namespace = 'default' AND name = 'a'`,
      );
      const failed = put('a', '2').catch(() => 'failed');
      await eventually(async () =>
        expect(await admin('SHOW PROCESSLIST')).toContainEqual(
          expect.objectContaining({ Info: expect.stringMatching(/^UPDATE/) }),
        ),
      );
      proxy.set('stall');
      expect(await failed).toBe('failed');
      await eventually(async () => expect(await threads()).toEqual([]));
    } finally {
      await proxy.stop();
    }
  });

  it("outlasts the server's wait_timeout, and reconnects unnoticed when it is cut", async () => {
    const { uri, threads } = await userWith('ALL');
    await admin('SET GLOBAL wait_timeout = 1');
    const { put } = await client(uri);
    const [own] = await threads();
    await session(uri);
    await admin('SET GLOBAL wait_timeout = DEFAULT');
    await eventually(async () => expect(await threads()).toEqual([own]));

    await admin(`KILL ${own.id}`);
    await eventually(async () => expect(await threads()).toEqual([]));
    expect(await put('a', '1')).toBe(true);
  });

  // The old package cannot log in to MySQL 9.
  const drivers = isMariadb ? ['mysql2', 'old-mysql'] : ['mysql2'];
  it.each(drivers)('lets a process on %s end without close()', async (driver) => {
    const { exitCode } = script(
      `const { mysqlStoreWith } = await import('./dist/esm/stores/mysql/store.js');
       const { default: driver } = await import(input.driver);
       (await createGenerator({ store: mysqlStoreWith(driver, input.config) })).nextId();`,
      { driver, config: { host: '127.0.0.1', port: server().port, user: 'root', database: 'app' } },
    );
    expect(await exitCode).toBe(0);
  });

  it('names `lazy` to a user that may only read', async () => {
    const { uri, url } = await userWith('SELECT');
    const refusal = { code: 'STORE_NOT_SET_UP', message: expect.stringContaining('`lazy`') };
    await expect(client(uri)).rejects.toMatchObject(refusal);
    await client(url);
    await expect(start({ store: mysqlStore({ uri }) })).rejects.toMatchObject(refusal);
  });

  // The real server answers, but is sent a word that it does not know either.
  it.each([
    ['UUID_SHORT()', 'NO_SUCH_FUNCTION()'],
    ['NO RELEASE', 'NO SUCH SYNTAX'],
    ['innodb_lock_wait_timeout', 'no_such_setting'],
    ['@@global.read_only', '@@global.no_such_setting'],
  ])('names the option `store` on a server that lacks %s', async (word, unknown) => {
    const { uri } = await userWith('SELECT, INSERT, UPDATE, CREATE');
    const driver = {
      createConnection(config: object) {
        const connection = mysql.createConnection(config) as any;
        const query = connection.query.bind(connection);
        connection.query = (options: any, done: unknown) =>
          query({ ...options, sql: options.sql.replaceAll(word, unknown) }, done);
        return connection;
      },
    };
    await expect(start({ store: mysqlStoreWith(driver, { uri } as object) })).rejects.toMatchObject(
      {
        code: 'UNSUPPORTED',
        message: expect.stringMatching(/lacks something.*such.*`store`/is),
      },
    );
  });

  it('names a wrong login without quoting it', async () => {
    const uri = `${server().url.replace('root', 'root:secret')}?allowPublicKeyRetrieval=true`;
    await expect(listLeases(mysqlStore({ uri }))).rejects.toThrow(/^(?!.*secret).*Access denied/);
  });
});

describeEachMysql('the MySQL store under innodb_read_only', (program) => {
  const server = useMysql(program);
  const { client } = useMysqlConnections();

  it('reads, and says why it does not write', async () => {
    await (await client(server().url)).put('a', '1');
    await server().restart('--innodb-read-only=ON');
    const { put, read } = await client(server().url);
    await expect(put('a', '2')).rejects.toThrow(/read-only, as a replica is.*`lazy`/);
    expect((await read()).entries.get('a')?.value).toBe('1');
  });
});
