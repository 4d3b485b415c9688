// The mark must change whenever MySQL may have lost writes, and at no other time.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from '@jest/globals';
import { mysqlStore } from 'nestjs-snowflake-id/mysql';
import { listLeases } from '../../../libs/snowflake/src/lease/list-leases.js';
import { MYSQL_TABLE_SQL } from '../../../libs/snowflake/src/stores/mysql/statements.js';
import { describeEachMysql } from '../../support/describe-with.js';
import { dumpOf, mysqlQuery } from '../../support/mysql.js';
import { eventually } from '../../support/processes.js';
import { useMysql } from '../../support/databases.js';
import { useGenerators } from '../../support/generators.js';
import { useMysqlConnections } from '../../support/mysql-connections.js';
import { databaseOf, TABLE } from './rig.js';

/** The server keeps its own start, and a table's, in whole seconds. */
const nextSecond = () => sleep(1050 - (Date.now() % 1000));

describeEachMysql("MySQL's mark", (program) => {
  const server = useMysql(program);
  const start = useGenerators();
  const { client, session } = useMysqlConnections();

  it('stays the same through time, writes, backups and a change of time zone', async () => {
    const url = await server().createDatabase();
    const { mark, put } = await client(url);
    const marks = new Set([await mark()]);
    for (const end = Date.now() + 1200; Date.now() < end; marks.add(await mark())) {
      await put('a', String(Date.now()));
    }
    await dumpOf(url);
    await mysqlQuery(
      url,
      `ANALYZE TABLE ${TABLE}; FLUSH TABLES; FLUSH STATUS; SET GLOBAL time_zone = '-08:00'`,
    );
    marks.add(await (await client(url)).mark());
    expect([...marks]).toEqual([expect.any(String)]);
  });

  it.each([
    `DROP TABLE ${TABLE}`,
    `TRUNCATE ${TABLE}`,
    `DELETE FROM ${TABLE} WHERE namespace = 'default'`,
  ])('changes after %s', async (loss) => {
    const url = await server().createDatabase();
    const { mark, put, setUp } = await client(url);
    const before = await mark();
    await mysqlQuery(url, loss);
    expect(await put('a', '1', before)).toBe(false);
    await setUp();
    expect([await put('a', '1', before), await put('a', '1')]).toEqual([false, true]);
  });

  it('changes when a dump is restored into the running server', async () => {
    const url = await server().createDatabase();
    const { mark, put, read } = await client(url);
    await put('a', '1');
    const [before, dump] = [await mark(), await dumpOf(url)];
    await put('a', '2');
    await nextSecond();
    await mysqlQuery(url, dump);
    expect((await read()).entries.get('a')?.value).toBe('1');
    expect([await put('a', '3', before), await put('a', '3')]).toEqual([false, true]);
  });

  it('changes when the table is rebuilt, which is a false alarm', async () => {
    const url = await server().createDatabase();
    const { mark } = await client(url);
    const before = await mark();
    await nextSecond();
    await mysqlQuery(url, `OPTIMIZE TABLE ${TABLE}`);
    expect(await mark()).not.toBe(before);
  });

  it('changes when a tablespace is imported into a table that was dropped first', async () => {
    const url = await server().createDatabase();
    const { mark, put, read } = await client(url);
    await put('a', '1');
    const before = await mark();
    const files = ['ibd', 'cfg'].map((it) =>
      join(server().data, databaseOf(url), `${TABLE}.${it}`),
    );
    const exporter = await session(url);
    await exporter.query(`FLUSH TABLES ${TABLE} FOR EXPORT`);
    const copies = files.map((file) => readFileSync(file));
    await exporter.query('UNLOCK TABLES');
    await put('a', '2');
    await nextSecond();

    await mysqlQuery(
      url,
      `DROP TABLE ${TABLE}; ${MYSQL_TABLE_SQL}; ALTER TABLE ${TABLE} DISCARD TABLESPACE`,
    );
    files.forEach((file, at) => writeFileSync(file, copies[at]));
    await mysqlQuery(url, `ALTER TABLE ${TABLE} IMPORT TABLESPACE`);
    expect((await read()).entries.get('a')?.value).toBe('1');
    expect([await put('a', '3', before), await put('a', '3')]).toEqual([false, true]);
  });

  it('is not needed for a dump of data alone that leaves the table out', async () => {
    const url = await server().createDatabase();
    await mysqlQuery(url, 'CREATE TABLE note (id int PRIMARY KEY); INSERT INTO note VALUES (1)');
    const { put, read } = await client(url);
    await put('a', '1');
    const leaveOut = `--ignore-table=${databaseOf(url)}.${TABLE}`;
    const dump = await dumpOf(url, '--no-create-info', '--replace', leaveOut);
    await put('a', '2');
    await mysqlQuery(url, dump);
    expect((await read()).entries.get('a')?.value).toBe('2');
  });

  it('lets a restore fill the table that it has just made, under a running process', async () => {
    const url = await server().createDatabase();
    const ids = await start({ store: mysqlStore({ uri: url }), leaseMs: 12_000 });
    const { workerId } = ids.status();
    const dump = await dumpOf(url);
    const rowsAt = dump.indexOf('LOCK TABLES');
    await mysqlQuery(url, dump.slice(0, rowsAt));
    await eventually(() => expect(ids.events).toEqual(['renewalFailed']));
    await mysqlQuery(url, dump.slice(rowsAt, dump.indexOf('UNLOCK TABLES')));
    await eventually(() => expect(ids.events).toContain('leaseRecovered'));
    expect(ids.status().workerId).toBe(workerId);
  });

  it('keeps new processes off the leases that a server with no sync at commit forgets', async () => {
    const url = await server().createDatabase();
    const startTwo = () => {
      const options = { workerIdRange: [0, 5], leaseMs: 600_000 } as const;
      return Promise.all([1, 2].map(() => start({ ...options, store: mysqlStore({ uri: url }) })));
    };
    await Promise.all((await startTwo()).map((ids) => ids.close()));
    await nextSecond();

    // The server still writes its log now and then, so a crash does not lose something each time.
    const forgotten = await eventually(async () => {
      await mysqlQuery(
        url,
        'SET GLOBAL innodb_flush_log_at_trx_commit = 0, GLOBAL innodb_flush_log_at_timeout = 2700',
      );
      const holders = await startTwo();
      await server().crash();
      await nextSecond();
      await server().resume();
      const held = (await listLeases(mysqlStore({ uri: url }))).filter((it) => it.state === 'held');
      if (held.length === 0) return holders;
      await Promise.all(holders.map((ids) => ids.close()));
      // The new mark must be on record, and on the disk, before the next try.
      await Promise.all((await startTwo()).map((ids) => ids.close()));
      throw new Error('Nothing was lost.');
    });

    const all = [...forgotten, ...(await startTwo())];
    expect(new Set(all.map((ids) => ids.status().workerId)).size).toBe(4);
  });
});
