import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { describeEachMysql } from '../../support/describe-with.js';
import { follow, mysqlQuery, type MysqlServer } from '../../support/mysql.js';
import {
  migrate,
  plan,
  resultsOf,
  runAndDie,
  schemaOf,
  startQuickly,
  useMysqlSchemas,
} from './database.js';
import { binaryUuid, counter, shop, SHOP_TABLES, textUuid } from './shop.js';

const ROWS = ['users', 'orders', 'items', 'profiles', 'log'].map(
  (it) => `SELECT * FROM ${it} ORDER BY 1`,
);

describeEachMysql('a replica', (program) => {
  const isMysql = program === 'mysql-server';
  const gtids = isMysql ? { 'gtid-mode': 'ON', 'enforce-gtid-consistency': 'ON' } : undefined;
  const { database, server } = useMysqlSchemas(program, {
    'log-bin': 'log',
    'server-id': 1,
    ...gtids,
  });
  let replica: MysqlServer;
  beforeAll(async () => {
    replica = await startQuickly(program, { 'server-id': 2, ...gtids });
    await follow(replica, server().port);
  }, 120_000);
  afterAll(() => replica.stop());

  async function expectSame(url: string) {
    const [{ File, Position }] = await mysqlQuery(
      url,
      `SHOW ${isMysql ? 'BINARY LOG' : 'MASTER'} STATUS`,
    );
    await mysqlQuery(
      replica.url,
      `DO ${isMysql ? 'source' : 'master'}_pos_wait(?, ${Position}, 30)`,
      [File],
    );
    expect((await mysqlQuery(replica.url, 'SHOW REPLICA STATUS'))[0].Last_SQL_Error).toBe('');
    const copy = new URL(new URL(url).pathname, replica.url).href;
    expect(await schemaOf(copy)).toBe(await schemaOf(url));
    expect(await resultsOf(copy, ROWS)).toEqual(await resultsOf(url, ROWS));
  }

  it.each(['ROW', 'MIXED', 'STATEMENT'])(
    'ends with the same tables and IDs, in the format %s',
    async (format) => {
      await mysqlQuery(server().url, `SET GLOBAL binlog_format = ${format}`);
      const counted = await database(shop(counter('int')));
      await migrate(counted, 'widen', SHOP_TABLES);
      await migrate(counted, 'switch', SHOP_TABLES);
      await expectSame(counted);

      const url = await database(shop(format === 'ROW' ? binaryUuid : textUuid('char(36)')));
      await mysqlQuery(url, "UPDATE users SET created = '2099-01-01' WHERE name = 'bob'");
      const options = { timeColumn: 'created', timeZone: '+02:00' };
      const { statements } = await plan(url, 'rekey', SHOP_TABLES, options);
      await runAndDie(
        url,
        statements.slice(
          0,
          statements.findIndex((it) => it.includes('UPDATE `users`')),
        ),
      );
      await migrate(url, 'rekey', SHOP_TABLES, options);
      await expectSame(url);
    },
  );
});
