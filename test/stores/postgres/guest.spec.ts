// The lease must never harm the database that it is a guest in.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it } from '@jest/globals';
import type { SnowflakeOptions } from 'nestjs-snowflake-id/core';
import { postgresStore } from 'nestjs-snowflake-id/postgres';
import pg from 'pg';
import { systemHost } from '../../../libs/snowflake/src/lease/host.js';
import { listLeases } from '../../../libs/snowflake/src/lease/list-leases.js';
import { StoreClient } from '../../../libs/snowflake/src/lease/store-client.js';
import { LEASE_TABLE_SQL } from '../../../libs/snowflake/src/stores/postgres/schema.js';
import { describeWith } from '../../support/describe-with.js';
import { type PostgresServer, postgresTool, query, startPostgres } from '../../support/postgres.js';
import { eventually } from '../../support/processes.js';
import { useGenerators } from '../../support/generators.js';

describeWith('postgresql')('as a guest in Postgres', () => {
  let server: PostgresServer;
  let url: string;
  const folder = mkdtempSync(join(tmpdir(), 'snowflake-dump-'));
  const startWith = useGenerators();

  beforeAll(async () => void (server = await startPostgres({ wal_level: 'logical' })));
  afterAll(() => server.stop().then(() => rmSync(folder, { recursive: true })));
  beforeEach(async () => void (url = await server.createDatabase()));

  const database = () => new URL(url).pathname.slice(1);
  const start = (options: SnowflakeOptions = {}, connectionString = url) =>
    startWith({ store: postgresStore({ connectionString }), ...options });
  const backends = () =>
    query(
      server.url,
      `SELECT pid, wait_event FROM pg_stat_activity
       WHERE datname = $1 AND application_name = 'snowflake-id' ORDER BY pid`,
      [database()],
    );
  const hasSchema = async () =>
    (await query(url, `SELECT FROM pg_namespace WHERE nspname = 'snowflake_id'`)).length > 0;
  const failedAtLeast = (ids: Awaited<ReturnType<typeof start>>, times: number) =>
    eventually(() => expect(ids.status().counters.failedRenewals).toBeGreaterThanOrEqual(times));

  it('uses one connection for all the generators of a store', async () => {
    const store = postgresStore({ connectionString: url, max: 20 });
    await Promise.all(Array.from({ length: 20 }, () => startWith({ store })));
    expect(await backends()).toHaveLength(1);
  });

  it('makes no table just to list the leases', async () => {
    expect(await listLeases(postgresStore({ connectionString: url }))).toEqual([]);
    expect(await hasSchema()).toBe(false);
  });

  it.each(['LOCK snowflake_id.leases', 'SELECT FROM snowflake_id.leases FOR UPDATE'])(
    'keeps its one backend through %s, and names the cause',
    async (lock) => {
      const ids = await start({ leaseMs: 2000 });
      const [{ pid }] = await backends();
      const locker = new pg.Client(url);
      await locker.connect();
      await locker.query(`BEGIN; ${lock}`);
      await failedAtLeast(ids, 5);
      expect(await backends()).toMatchObject([{ pid }]);
      expect(ids.status().reason).toMatch(/lock on snowflake_id.leases/);
      await locker.end();
      await eventually(() => expect(ids.status().state).toBe('ready'));
    },
  );

  it('keeps its connection between renewals, when there is no slot for another', async () => {
    await query(url, `CREATE ROLE single LOGIN CONNECTION LIMIT 1`);
    await query(url, `GRANT CREATE ON DATABASE ${database()} TO single`);
    // Renewals are 11 s apart, which is longer than a pg pool keeps an idle connection.
    const ids = await start({ leaseMs: 66_000 }, url.replace('postgres@', 'single@'));
    const before = await backends();
    await eventually(() => expect(ids.status().reservationLeftMs).toBeLessThan(60_000));
    await eventually(() => expect(ids.status().reservationLeftMs).toBeGreaterThan(60_000));
    expect(await backends()).toMatchObject([{ pid: before[0].pid }]);
    expect(ids.events).toEqual([]);
  });

  describe('with a synchronous standby that is away', () => {
    async function withStandbyAway(test: () => Promise<void>) {
      const name = async (names: string) => {
        await query(server.url, `ALTER SYSTEM SET synchronous_standby_names = '${names}'`);
        await query(server.url, 'SELECT pg_reload_conf()');
      };
      await name('away');
      await test().finally(() => name(''));
    }
    const startUnder = async (setting: string) => {
      await query(url, `ALTER DATABASE ${database()} SET synchronous_commit = ${setting}`);
      return start({ leaseMs: 1000 });
    };

    it.each(['on', 'off'])('waits for it under %s, on two backends', async (setting) => {
      const ids = await startUnder(setting);
      await withStandbyAway(async () => {
        await failedAtLeast(ids, 6);
        const waits = (await backends()).map(({ wait_event }) => wait_event);
        expect(waits).toEqual(expect.arrayContaining(['SyncRep']));
        expect(waits).toHaveLength(2);
        expect(ids.status().state).toBe('unavailable');
      });
      await eventually(() => expect(ids.status().state).toBe('ready'));
    });

    it('leaves at most eight commits waiting, however many processes come and go', async () => {
      await (await start()).close();
      await withStandbyAway(async () => {
        const writeOnce = async (key: string) => {
          const client = new StoreClient(postgresStore({ connectionString: url }), systemHost);
          const { mark } = await client.read('default');
          const write = { namespace: 'default', key, version: undefined, value: '{}', mark };
          await client.compareAndSet(write).catch(() => {});
          await client.close();
        };
        await Promise.all(Array.from({ length: 40 }, (_, n) => writeOnce(`key-${n}`)));
        const waiting = (await backends()).filter(({ wait_event }) => wait_event === 'SyncRep');
        expect(waiting.length).toBeGreaterThan(0);
        expect(waiting.length).toBeLessThanOrEqual(8);
      });
    });

    it('does not wait for it under local', async () => {
      const ids = await startUnder('local');
      await withStandbyAway(async () => {
        const later = Date.now() + 1500;
        await eventually(() => expect(ids.decode(ids.nextId()).timestamp).toBeGreaterThan(later));
        expect(await backends()).toHaveLength(1);
      });
    });
  });

  it('makes no table that would halt a subscriber, and works once both sides have it', async () => {
    const subscriber = await server.createDatabase();
    for (const side of [url, subscriber])
      await query(side, 'CREATE TABLE orders (id int PRIMARY KEY)');
    await query(url, 'CREATE PUBLICATION "all of it" FOR ALL TABLES');
    await query(url, `SELECT pg_create_logical_replication_slot('copy', 'pgoutput')`);
    await query(
      subscriber,
      `CREATE SUBSCRIPTION copy CONNECTION '${url}' PUBLICATION "all of it"
       WITH (create_slot = false, copy_data = false)`,
    );

    await expect(start()).rejects.toMatchObject({
      code: 'STORE_NOT_SET_UP',
      message: expect.stringMatching(/"all of it".*each subscriber first/),
    });
    expect(await hasSchema()).toBe(false);

    for (const side of [subscriber, url]) await query(side, LEASE_TABLE_SQL);
    await (await start()).close();
    await query(url, 'INSERT INTO orders VALUES (1)');
    await eventually(async () => expect(await query(subscriber, 'TABLE orders')).toHaveLength(1));
    await query(subscriber, 'DROP SUBSCRIPTION copy');
  });

  describe('on a logical subscriber', () => {
    let subscriber: string;
    const subscribe = async () => {
      await query(url, `CREATE PUBLICATION everything FOR ALL TABLES`);
      await query(url, `SELECT pg_create_logical_replication_slot('all', 'pgoutput')`);
      await query(
        subscriber,
        `CREATE SUBSCRIPTION "the copy" CONNECTION '${url}' PUBLICATION everything
         WITH (create_slot = false, slot_name = 'all')`,
      );
    };
    async function expectReplication() {
      await query(url, 'INSERT INTO orders VALUES (1)');
      const state = 'SELECT *, (SELECT count(*) FROM orders) FROM snowflake_id.leases ORDER BY key';
      await eventually(async () =>
        expect(await query(subscriber, state)).toEqual(await query(url, state)),
      );
    }
    beforeEach(async () => {
      subscriber = await server.createDatabase();
      for (const side of [url, subscriber]) {
        await query(side, `CREATE TABLE orders (id int PRIMARY KEY); ${LEASE_TABLE_SQL}`);
      }
    });
    afterEach(() => query(subscriber, 'DROP SUBSCRIPTION "the copy"'));

    it('writes nothing until the subscription is disabled, as the error says', async () => {
      await query(
        subscriber,
        `CREATE ROLE reader LOGIN; GRANT USAGE ON SCHEMA snowflake_id TO reader;
        GRANT SELECT, INSERT, UPDATE ON snowflake_id.leases TO reader`,
      );
      const asReader = subscriber.replace('postgres@', 'reader@');
      await subscribe();
      const refusal = await start({}, asReader).catch((error) => error);
      expect(refusal).toMatchObject({
        code: 'STORE_NOT_SET_UP',
        message: expect.stringContaining('`lazy`'),
      });
      const old = await start();
      await expectReplication();

      await query(subscriber, /ALTER .*/.exec(refusal.message)![0]);
      expect((await start({}, asReader)).status().workerId).not.toBe(old.status().workerId);
    });

    it('is emptied first, if an app ran there before the subscription', async () => {
      for (const side of [url, subscriber]) await (await start({}, side)).close();
      await query(subscriber, 'TRUNCATE snowflake_id.leases');
      await subscribe();
      await expectReplication();
    });
  });

  describe('while the database is made anew', () => {
    async function recreate() {
      await query(server.url, `DROP DATABASE ${database()} WITH (FORCE)`);
      await query(server.url, `CREATE DATABASE ${database()}`);
    }

    it('lets pg_restore --single-transaction make the table', async () => {
      const ids = await start({ leaseMs: 18_000 });
      const { workerId } = ids.status();
      const dump = join(folder, 'dump');
      await postgresTool('pg_dump', ['-Fc', '-f', dump, url]);
      await recreate();
      await eventually(() => expect(ids.status().reason).toMatch(/table is gone/));
      await postgresTool('pg_restore', ['--single-transaction', '-d', url, dump]);
      await eventually(() => expect(ids.status()).toMatchObject({ state: 'ready', workerId }));
    });

    it('adds no row that would break the primary key of a restore in steps', async () => {
      const ids = await start({ leaseMs: 18_000 });
      const dump = join(folder, 'dump');
      const restore = (part: string) =>
        postgresTool('pg_restore', ['--section', part, '-d', url, dump]);
      await postgresTool('pg_dump', ['-Fc', '-f', dump, url]);
      await recreate();
      await restore('pre-data');
      await eventually(() => expect(ids.status().reason).toMatch(/no primary key/));
      await restore('data');
      await restore('post-data');
      await eventually(() => expect(ids.status().state).toBe('ready'));
    });

    it('makes it in time to keep 30 worker IDs, if the restore has none', async () => {
      const crowd = await Promise.all(Array.from({ length: 30 }, () => start({ leaseMs: 12_000 })));
      const workerIds = () => crowd.map((ids) => ids.status().workerId!).sort((a, b) => a - b);
      const before = workerIds();
      await recreate();
      await eventually(() =>
        crowd.forEach(({ events }) => expect(events).toContain('storeLostWrites')),
      );
      expect(workerIds()).toEqual(before);
      const listed = await listLeases(postgresStore({ connectionString: url }));
      expect(listed.map(({ workerId }) => workerId)).toEqual(before);
    });
  });
});
