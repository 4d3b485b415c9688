// A primary that logs statements, which is the hardest case for its replica.
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { mysqlStore } from 'nestjs-snowflake-id/mysql';
import { listLeases } from '../../../libs/snowflake/src/lease/list-leases.js';
import { describeEachMysql } from '../../support/describe-with.js';
import { follow, type MysqlServer, mysqlQuery, startMysql } from '../../support/mysql.js';
import { eventually } from '../../support/processes.js';
import { useGenerators } from '../../support/generators.js';
import { useMysqlConnections } from '../../support/mysql-connections.js';
import { TABLE } from './rig.js';

describeEachMysql('the MySQL store with a replica', (program) => {
  const isMariadb = program === 'mariadb-server';
  const semiSync = isMariadb ? 'rpl_semi_sync_master' : 'rpl_semi_sync_source';
  let primary: MysqlServer;
  let replica: MysqlServer;
  const start = useGenerators();
  const { client } = useMysqlConnections();
  const rowsOn = ({ url }: MysqlServer) => mysqlQuery(url, `SELECT * FROM ${TABLE}`);
  const caughtUp = () =>
    eventually(async () => expect(await rowsOn(replica)).toEqual(await rowsOn(primary)));

  beforeAll(async () => {
    const logging = {
      'log-bin': 'log',
      'binlog-format': 'STATEMENT',
      ...(!isMariadb && { 'plugin-load-add': 'semisync_source.so' }),
    };
    [primary, replica] = await Promise.all([
      startMysql(program, {
        ...logging,
        'server-id': 1,
        'transaction-isolation': 'READ-COMMITTED',
      }),
      startMysql(program, { ...logging, 'server-id': 2 }),
    ]);
    await follow(replica, primary.port);
  });
  afterAll(() => Promise.all([primary.stop(), replica.stop()]));

  it('writes only what a replica repeats exactly', async () => {
    await (await start({ store: mysqlStore({ uri: primary.url }) })).close();
    const { put } = await client(primary.url);
    const outcomes = [];
    for (const mark of ['stale', undefined, 'stale'])
      outcomes.push(await put('a', `"${mark}"`, mark));
    expect(outcomes).toEqual([false, true, false]);
    await caughtUp();
    const events = JSON.stringify(await mysqlQuery(primary.url, 'SHOW BINLOG EVENTS'));
    expect(events).toContain(`UPDATE ${TABLE}`);
    expect(events).not.toMatch(/UUID_SHORT|@@hostname|information_schema/);
  });

  it('reads from a replica, and writes nothing there though its user may', async () => {
    const logged = () =>
      mysqlQuery(replica.url, `SHOW ${isMariadb ? 'MASTER' : 'BINARY LOG'} STATUS`);
    const before = await logged();
    const { put } = await client(replica.url);
    await expect(put('b', '1')).rejects.toThrow('read-only, as a replica is');
    await expect(client(replica.url.replace('/app', '/mysql'))).rejects.toThrow('read-only');
    expect(await listLeases(mysqlStore({ uri: replica.url }))).toHaveLength(1);
    expect(await logged()).toEqual(before);
  });

  it('leaves one thread waiting, and no more, while a semi-synchronous replica is away', async () => {
    const { put } = await client(primary.url);
    await mysqlQuery(
      primary.url,
      `SET GLOBAL ${semiSync}_timeout = 600000, GLOBAL ${semiSync}_enabled = ON`,
    );
    try {
      await expect(put('c', '1')).rejects.toThrow('no answer');
      const restarted = await client(primary.url);
      for (const attempt of [put, put, restarted.put]) {
        await expect(attempt('d', '1')).rejects.toThrow(/commit is stuck.*semi-sync/);
      }
      const threads: { State: string }[] = await mysqlQuery(primary.url, 'SHOW PROCESSLIST');
      expect(threads.filter(({ State }) => /semi-sync ACK/.test(State))).toHaveLength(1);
    } finally {
      await mysqlQuery(primary.url, `SET GLOBAL ${semiSync}_enabled = OFF`);
    }
    expect(await eventually(() => put('d', '1'))).toBe(true);
  });

  it('keeps new processes off the leases that a promoted replica never saw', async () => {
    const startThree = (uri: string) => {
      const options = { namespace: 'failover', workerIdRange: [0, 8], leaseMs: 600_000 } as const;
      return Promise.all([1, 2, 3].map(() => start({ ...options, store: mysqlStore({ uri }) })));
    };
    await Promise.all((await startThree(primary.url)).map((ids) => ids.close()));
    await caughtUp();
    await mysqlQuery(replica.url, 'STOP REPLICA');
    const forgotten = await startThree(primary.url);
    await primary.crash();
    await mysqlQuery(replica.url, 'RESET REPLICA ALL; SET GLOBAL read_only = OFF');

    const all = [...forgotten, ...(await startThree(replica.url))];
    expect(new Set(all.map((ids) => ids.decode(ids.nextId()).workerId)).size).toBe(6);
  });
});
