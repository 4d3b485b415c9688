import { expect, it } from '@jest/globals';
import { defineLayout, layouts } from 'nestjs-snowflake-id/core';
import { describeEachMysql } from '../../support/describe-with.js';
import { mysqlQuery } from '../../support/mysql.js';
import { useMysqlSchemas } from '../../support/schemas.js';
import { IS_LONG, migrate, plan, resultsOf, schemaOf, valuesOf } from './database.js';
import {
  binaryUuid,
  comparable,
  counter,
  PROBES,
  rekeyed,
  shop,
  SHOP_TABLES,
  textUuid,
  uuid,
} from './shop.js';

const FIRST_WITHOUT_TIME = 1_000_000_000_001n;

describeEachMysql('what a step keeps', (program) => {
  const { database } = useMysqlSchemas(program);
  const expectSchema = async (url: string, schema: string) =>
    expect(comparable(await schemaOf(url))).toBe(
      comparable(await schemaOf(await database(schema))),
    );

  it.each(['', ' unsigned'])(
    'widen and switch change only the type of an int%s key',
    async (sign) => {
      const url = await database(shop(counter(`int${sign}`)));
      const before = await resultsOf(url, PROBES);
      expect((await migrate(url, 'widen', SHOP_TABLES)).warnings).toEqual([]);
      await expectSchema(url, shop(counter(`bigint${sign}`)));
      await migrate(url, 'switch', SHOP_TABLES);
      await expectSchema(url, shop(counter(`bigint${sign}`, '')));
      expect(await resultsOf(url, PROBES)).toEqual(before);
    },
  );

  it.each([
    textUuid('varchar(36)'),
    textUuid('char(36) CHARACTER SET ascii COLLATE ascii_bin', 'DEFAULT (uuid())'),
    binaryUuid,
    ...(program === 'mariadb-server' ? [textUuid('uuid', 'DEFAULT uuid()')] : []),
  ])('rekey changes only the keys of $type', async (kind) => {
    const url = await database(shop(kind));
    const before = await resultsOf(url, PROBES);
    await migrate(url, 'rekey', SHOP_TABLES, { timeColumn: 'created', timeZone: 'UTC' });
    await expectSchema(url, shop(rekeyed(kind.type)));
    expect(await resultsOf(url, PROBES)).toEqual(before);
  });

  it('triggers and foreign keys act after rekey as they did before', async () => {
    const schema = `${shop(textUuid('char(36)'))}; SET sql_mode = DEFAULT; ALTER TABLE users DROP FOREIGN KEY last_order_fk`;
    const [url, untouched] = [await database(schema), await database(schema)];
    for (const each of [url, untouched]) {
      const trigger =
        "CREATE TRIGGER old AFTER UPDATE ON orders FOR EACH ROW INSERT INTO log VALUES ('ü')";
      await mysqlQuery(`${each}?charset=latin1_swedish_ci`, trigger);
    }
    await migrate(url, 'rekey', SHOP_TABLES, { include: ['users.last_order'] });
    const use = (each: string) =>
      resultsOf(each, [
        'UPDATE orders SET total = 0 WHERE total = 30',
        "DELETE FROM users WHERE name = 'ann'",
        'SELECT * FROM log',
        'SELECT total, line FROM items LEFT JOIN orders ON id = order_id',
      ]);
    const after = await use(url);
    expect(after).toEqual(await use(untouched));
    expect(after[2]).toHaveLength(3);
    await expect(mysqlQuery(url, "INSERT INTO profiles VALUES ('', 99)")).rejects.toThrow(
      'foreign key',
    );
  });

  it('widen keeps the counter, an ID of 0, odd dates, defaults and hidden columns', async () => {
    const table = (type: string) => `SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO';
      CREATE TABLE t (id ${type} AUTO_INCREMENT PRIMARY KEY, day date DEFAULT '0000-00-00',
        owner ${type} NOT NULL DEFAULT -1, hidden ${type} DEFAULT 5 INVISIBLE, CHECK (owner <> 0)) PARTITION BY HASH (id) PARTITIONS 2;
      INSERT INTO t (id) VALUES (0), (1), (50); DELETE FROM t WHERE id = 50`;
    const url = await database(table('int'));
    await migrate(url, 'widen', ['t'], { include: ['t.owner', 't.hidden'] });
    await expectSchema(url, table('bigint'));
    await mysqlQuery(url, "INSERT INTO t (day) VALUES ('2020-01-01')");
    expect(await valuesOf(url, 'SELECT id FROM t ORDER BY id')).toEqual(['0', '1', '51']);
  });

  it('tables whose names differ only in case stay apart', async () => {
    const tables = (
      type: string,
    ) => `CREATE TABLE t (id ${type} PRIMARY KEY); CREATE TABLE T (id bigint PRIMARY KEY);
      CREATE TABLE c (a ${type}, b bigint, FOREIGN KEY (a) REFERENCES t (ID), FOREIGN KEY (b) REFERENCES T (id))`;
    const url = await database(tables('int'));
    await migrate(url, 'widen', ['t']);
    await expectSchema(url, tables('bigint'));
  });

  it('rekey joins UUIDs in any spelling, and keeps each in legacy_id', async () => {
    const [upper, bare] = [uuid(1).toUpperCase(), uuid(1).replaceAll('-', '')];
    const url =
      await database(`CREATE TABLE t (tenant int, id varchar(255) CHARACTER SET latin1, PRIMARY KEY (tenant, id));
      CREATE TABLE c (a char(32) CHARACTER SET utf16, b binary(16));
      INSERT INTO t VALUES (1, '${upper}'), (2, '${upper}'); INSERT INTO c VALUES ('${bare}', x'${bare}')`);
    await migrate(url, 'rekey', ['t'], { include: ['c.a', 'c.b'] });
    const id = String(FIRST_WITHOUT_TIME);
    const row = { id, a: id, b: id, legacy_id: upper };
    expect(await mysqlQuery(url, 'SELECT id, a, b, legacy_id FROM t, c')).toEqual([row, row]);
  });

  const timed = (type: string, times: (string | null)[]) =>
    database(`SET time_zone = '+00:00'; CREATE TABLE t (id char(36) PRIMARY KEY, n int, made ${type} NULL);
      INSERT INTO t VALUES ${times.map((time, n) => `('${uuid(n)}', ${n}, ${time && `'${time}'`})`).join()}`);
  const idsOf = async (url: string) =>
    (await valuesOf(url, 'SELECT id FROM t ORDER BY n')).map((id) => BigInt(id as string));

  it.each([
    ['timestamp(3)', undefined, '2024-05-06T07:08:09.123Z'],
    ['datetime(6)', '+02:00', '2024-05-06T05:08:09.123Z'],
    ['date', 'UTC', '2024-05-06T00:00:00Z'],
  ])('rekey gives each ID the time in a %s column', async (type, timeZone, time) => {
    const url = await timed(type, Array(3).fill('2024-05-06 07:08:09.123'));
    await migrate(url, 'rekey', ['t'], { timeColumn: 'made', timeZone });
    const first = layouts.twitter.minIdAt(new Date(time));
    expect((await idsOf(url)).sort((a, b) => Number(a - b))).toEqual([
      first,
      first + 1n,
      first + 2n,
    ]);
  });

  it("widen moves a user's table whose name starts as ours do", async () => {
    const schema = (type: string) => `CREATE TABLE orders (id ${type} AUTO_INCREMENT PRIMARY KEY);
      CREATE TABLE snowflake_ids (order_id ${type}, FOREIGN KEY (order_id) REFERENCES orders (id))`;
    const url = await database(schema('int'));
    await migrate(url, 'widen', ['orders']);
    expect(await schemaOf(url)).toBe(await schemaOf(await database(schema('bigint'))));
  });

  it('rekey gives exact IDs to many rows whose UUIDs are in no order', async () => {
    const times = Array.from({ length: IS_LONG ? 100_000 : 2000 }, (_, n) => 1.7e12 + (n >> 1));
    const url = await timed(
      'datetime(3)',
      times.map((time) => new Date(time).toISOString().slice(0, -1)),
    );
    await migrate(url, 'rekey', ['t'], { timeColumn: 'made', timeZone: 'UTC' });
    const offsets = (await idsOf(url)).map((id, n) => id - layouts.twitter.minIdAt(times[n]));
    expect(new Set(offsets)).toEqual(new Set([0n, 1n]));
  });

  it('rekey gives a row with no time an ID that no UUID in an old link matches', async () => {
    const url = await timed('date', Array(30).fill(null));
    await migrate(url, 'rekey', ['t']);
    const starts = ['2bbbbbbb', '00000002', '1e1bbbbb', '1e12bbbb', '10001e08', '100000e7'];
    const links = starts.map((start) => `id = '${start}-bbbb-4bbb-abbb-bbbbbbbbbbbb'`);
    expect(await valuesOf(url, `SELECT id FROM t WHERE ${links.join(' OR ')}`)).toEqual([]);
  });

  it('rekey warns of a table without the time column, and counts its rows as having no time', async () => {
    const url = await timed('timestamp', ['2024-01-01']);
    await mysqlQuery(
      url,
      `CREATE TABLE tags (id char(36) PRIMARY KEY); INSERT INTO tags VALUES ('${uuid(9)}')`,
    );
    const { warnings } = await migrate(url, 'rekey', ['tags', 't'], { timeColumn: 'made' });
    expect(warnings.slice(-2)).toEqual([expect.stringContaining('no column made'), '  tags']);
    expect(await valuesOf(url, 'SELECT id FROM tags')).toEqual([String(FIRST_WITHOUT_TIME)]);
    expect(await idsOf(url)).toEqual([layouts.twitter.minIdAt(new Date('2024-01-01'))]);
  });

  it("rekey gives legacy_id the key's own collation, so look-ups find what they found", async () => {
    const url =
      await database(`CREATE TABLE t (id char(36) COLLATE utf8mb4_general_ci PRIMARY KEY) COLLATE utf8mb4_bin;
      INSERT INTO t VALUES ('${uuid(1)}')`);
    await migrate(url, 'rekey', ['t']);
    const lookUp = `SELECT legacy_id FROM t WHERE legacy_id = '${uuid(1).toUpperCase()}'`;
    expect(await valuesOf(url, lookUp)).toEqual([uuid(1)]);
  });

  it('rekey makes a trigger again from its own text, whatever stands in its head', async () => {
    const url = await database(
      'CREATE TABLE t (id char(36) PRIMARY KEY, email text, n int, fired int)',
    );
    const [version] = (await valuesOf(url, 'SELECT version()')) as string[];
    const hasColumnList = /^(11\.[89]|1[2-9]).*MariaDB/.test(version);
    const name = new URL(url).pathname.slice(1);
    await mysqlQuery(
      url,
      `INSERT INTO t VALUES ('${uuid(1)}', 'a', 0, 0);
      CREATE TRIGGER /* AFTER UPDATE ON x FOR EACH ROW */ ${name}.after BEFORE -- on "every
      UPDATE ${hasColumnList ? 'OF email' : ''} ON ${name}.t FOR /**/ EACH ROW SET NEW.fired = NEW.fired + 1`,
    );
    await migrate(url, 'rekey', ['t']);
    await mysqlQuery(url, "UPDATE t SET n = 1; UPDATE t SET email = 'b'");
    expect(await valuesOf(url, 'SELECT fired FROM t')).toEqual([hasColumnList ? 1 : 2]);
  });

  it('rekey keeps the order of times that are missing, before the epoch or in the future', async () => {
    const url = await timed('datetime', [
      null,
      '1960-01-01',
      '2000-01-01',
      '2020-01-01',
      '2099-01-01',
      '9999-01-01',
    ]);
    await migrate(url, 'rekey', ['t'], { timeColumn: 'made', timeZone: 'UTC' });
    const ids = await idsOf(url);
    expect(ids.slice(0, 4)).toEqual([
      ...[0n, 1n, 2n].map((n) => FIRST_WITHOUT_TIME + n),
      layouts.twitter.minIdAt(new Date('2020-01-01')),
    ]);
    expect(ids[5]).toBe(ids[4] + 1n);
    expect(ids[5]).toBeLessThan(layouts.twitter.minIdAt(Date.now() - 1000));

    const layout = defineLayout({ epoch: Date.now() - 1000 });
    await expect(plan(await timed('date', [null]), 'rekey', ['t'], { layout })).rejects.toThrow(
      'too few IDs',
    );
  });
});
