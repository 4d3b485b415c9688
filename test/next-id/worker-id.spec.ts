import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { createGenerator, defineLayout, layouts } from 'nestjs-snowflake-id/core';
import { nextIdSql, postgresStore } from 'nestjs-snowflake-id/postgres';
import { dumpAndRestore } from '../chaos/next-id/server-tools.js';
import { describeWith } from '../support/describe-with.js';
import { type PostgresServer, query, startPostgres } from '../support/postgres.js';
import { releasedLibrary } from '../support/released.js';
import {
  databaseWithNextId,
  noticesOf,
  openSession,
  ORDERS,
  rises,
  takeIds,
  untilWaiting,
  workerIdOf,
} from './database.js';

const INSERT = 'INSERT INTO orders DEFAULT VALUES RETURNING id';
const decode = ([{ id }]: { id: string }[]) => layouts.twitter.decode(id);
const leaseOf = async (url: string, workerId: number) =>
  (await query(url, `SELECT record FROM snowflake_id.leases WHERE key = 'worker-0-${workerId}'`))[0]
    .record;

describeWith('postgresql')('the worker ID of next_id()', () => {
  let server: PostgresServer;
  beforeAll(async () => void (server = await startPostgres({ fsync: 'off' })));
  afterAll(() => server.stop());

  describe('goes to no process', () => {
    const layout = defineLayout({ timestampBits: 49, workerBits: 2 });

    /** Leases the whole pool. */
    async function leasedWorkerIds(connectionString: string, namespace?: string) {
      const start = () =>
        createGenerator({ store: postgresStore({ connectionString }), layout, namespace });
      const generators = [await start(), await start(), await start()];
      const workerIds = generators.map((generator) => generator.status().workerId!);
      await Promise.all(generators.map((generator) => generator.close()));
      return workerIds.sort((a, b) => a - b);
    }
    const functionsWorkerId = async (url: string) =>
      layout.decode((await takeIds(url))[0]).workerId;

    it('in another namespace, or on another store', async () => {
      const url = await databaseWithNextId(server, { layout });
      expect(await leasedWorkerIds(url, 'shop')).toEqual([0, 1, 2]);
      expect(await leasedWorkerIds(await server.createDatabase())).toEqual([0, 1, 2]);
      expect(await functionsWorkerId(url)).toBe(3);
    });

    it('between its removal and the restore of an older dump', async () => {
      const url = await databaseWithNextId(server, { layout });
      const restored = await server.createDatabase();
      await dumpAndRestore(server, url, restored);
      await query(url, 'DROP TABLE orders; SELECT snowflake_id.remove_next_id()');
      expect(await leasedWorkerIds(url)).toEqual([0, 1, 2]);
      expect(await functionsWorkerId(restored)).toBe(3);
    });
  });

  describe('needs no record', () => {
    it.each([
      'TRUNCATE orders, snowflake_id.leases RESTART IDENTITY',
      'DROP TABLE snowflake_id.leases',
    ])('after %s, and gets one from the next set-up', async (loss) => {
      const url = await databaseWithNextId(server);
      const ids = await takeIds(url, 5000);
      for (const sql of [loss, nextIdSql()]) {
        await query(url, sql);
        ids.push(...(await takeIds(url, 5000)));
      }
      expect(rises(ids)).toBe(true);
      expect(await leaseOf(url, 1023)).toMatchObject({ holder: 'snowflake_id.next_id()' });
    });

    it('and does not wait for a locked lease table', async () => {
      const url = await databaseWithNextId(server);
      const session = await openSession(url);
      await session.query('BEGIN; LOCK snowflake_id.leases');
      expect(rises(await takeIds(`${url}?options=-c lock_timeout=1`, 10_000))).toBe(true);
      await session.end();
    });
  });

  describe('in a restored dump', () => {
    it('of the schema alone goes on', async () => {
      const [from, to] = [await databaseWithNextId(server), await server.createDatabase()];
      await dumpAndRestore(server, from, to, '--schema-only');
      const before = Date.now();
      const { workerId, timestamp } = decode(await query(to, INSERT));
      expect(workerId).toBe(1023);
      expect(timestamp).toBeGreaterThanOrEqual(before);
    });

    it.each(['--table=shop.orders', '--schema=shop'])(
      'of %s needs the set-up first',
      async (flag) => {
        const [from, to] = [await databaseWithNextId(server), await server.createDatabase()];
        await query(from, `${INSERT}; CREATE SCHEMA shop; ALTER TABLE orders SET SCHEMA shop`);
        if (flag.startsWith('--table')) await query(to, 'CREATE SCHEMA shop');
        await expect(dumpAndRestore(server, from, to, flag)).rejects.toThrow(
          'schema "snowflake_id" does not exist',
        );
        await query(to, nextIdSql());
        await dumpAndRestore(server, from, to, flag);
        await query(to, 'INSERT INTO shop.orders DEFAULT VALUES');
        expect(await query(to, 'SELECT FROM shop.orders')).toHaveLength(2);
      },
    );

    it('with --no-acl needs the grant on the sequence again', async () => {
      const [from, to] = [await databaseWithNextId(server), await server.createDatabase()];
      await dumpAndRestore(server, from, to, '--no-acl');
      await query(to, 'CREATE ROLE app LOGIN; GRANT USAGE ON SCHEMA snowflake_id TO app');
      const asApp = to.replace('postgres@', 'app@');
      await expect(takeIds(asApp)).rejects.toThrow('permission denied for sequence next_id_state');
      await query(to, nextIdSql());
      expect(await workerIdOf(asApp)).toBe(1023);
    });
  });

  /** Moves the function while one transaction has an ID, and one insert arrives behind the move. */
  async function moveUnderTraffic(url: string, workerId: number) {
    const [earlier, later] = [await openSession(url), await openSession(url)];
    await later.query(INSERT);
    await earlier.query(`BEGIN; ${INSERT}`);
    const moved = query(url, nextIdSql({ workerId }));
    await untilWaiting(url, 1);
    const queued = later.query(INSERT);
    await untilWaiting(url, 2);
    const last = decode((await earlier.query(INSERT)).rows);
    await Promise.all([earlier.query('COMMIT'), moved]);
    const waited = decode((await queued).rows);
    const next = decode((await later.query(INSERT)).rows);
    await Promise.all([earlier.end(), later.end()]);
    return { last, waited, next };
  }

  it('moves in one step while rows are inserted, and the old one is released', async () => {
    const url = await databaseWithNextId(server);
    const { last, waited, next } = await moveUnderTraffic(url, 7);
    expect([last, waited, next].map(({ workerId }) => workerId)).toEqual([1023, 7, 7]);
    const { holder, reservedUntil } = await leaseOf(url, 1023);
    expect(holder).toBeNull();
    expect(reservedUntil).toBeGreaterThanOrEqual(last.timestamp);
    await query(url, nextIdSql({ workerId: 1023 }));
    expect(decode(await query(url, INSERT)).timestamp).toBeGreaterThan(reservedUntil);
  });

  it.each([
    ['REPEATABLE READ', 1023],
    ['REPEATABLE READ', 70],
    ['SERIALIZABLE', 70],
  ])('tells a %s transaction that missed a move from %d to retry', async (level, workerId) => {
    const url = await databaseWithNextId(server, { workerId });
    const session = await openSession(url);
    const begin = `BEGIN ISOLATION LEVEL ${level}; SELECT 1`;
    await session.query(`${INSERT}; COMMIT; ${begin}`);
    await query(url, nextIdSql({ workerId: 7 }));
    await expect(session.query(INSERT)).rejects.toMatchObject({
      code: '40001',
      message: expect.stringContaining('Retry the transaction'),
    });
    await session.query(`ROLLBACK; ${begin}`);
    expect(decode((await session.query(INSERT)).rows).workerId).toBe(7);

    // A retry would not help once the record is really gone.
    await session.query(`COMMIT; TRUNCATE snowflake_id.leases; COMMIT; ${begin}, pg_sleep(0.01)`);
    await expect(session.query(INSERT)).rejects.toThrow('is gone');
    await session.end();
  });

  describe('that the release of format 2 installed', () => {
    let released: typeof import('nestjs-snowflake-id/postgres') &
      typeof import('nestjs-snowflake-id/core');
    beforeAll(async () => {
      const folder = releasedLibrary(2);
      released = {
        ...(await import(`${folder}/postgres.js`)),
        ...(await import(`${folder}/core.js`)),
      };
    }, 200_000);

    async function releasedDatabase() {
      const url = await server.createDatabase();
      await query(url, `${released.nextIdSql()} ${ORDERS}`);
      return url;
    }

    it('goes on beside new processes, and through the new set-up, in open sessions too', async () => {
      const url = await releasedDatabase();
      const store = postgresStore({ connectionString: url });
      const generator = await createGenerator({ store, workerIdRange: [1020, 1021] });
      expect(generator.status().workerId).toBe(1020);
      const session = await openSession(url);
      const take = async () =>
        (await session.query('SELECT snowflake_id.next_id() FROM generate_series(1, 5000)')).rows;
      await session.query('BEGIN');
      const rows = await take();
      const notices = await noticesOf(`${url}?options=-c lock_timeout=1000`, nextIdSql());
      rows.push(...(await take()));
      await session.query('COMMIT');
      rows.push(...(await take()));
      await Promise.all([session.end(), generator.close()]);

      const ids = rows.map((row) => BigInt(row.next_id));
      expect(rises(ids)).toBe(true);
      expect(new Set(ids.map((id) => layouts.twitter.decode(id).workerId))).toEqual(
        new Set([1021]),
      );
      expect(notices).toEqual([expect.stringContaining('--worker-id 1023')]);
    });

    it('moves to the highest, and keeps the old one from processes while calls end', async () => {
      const url = await releasedDatabase();
      const { last, waited, next } = await moveUnderTraffic(url, 1023);
      expect([last, waited, next].map(({ workerId }) => workerId)).toEqual([1021, 1021, 1023]);
      expect((await leaseOf(url, 1021)).reservedUntil).toBeGreaterThan(waited.timestamp);
      await query(url, 'TRUNCATE snowflake_id.leases');
      expect(rises(await takeIds(url, 5000))).toBe(true);
    });

    it('stays with its owner when another role applies the new set-up', async () => {
      const url = await server.createDatabase();
      const database = new URL(url).pathname.slice(1);
      await query(
        url,
        `CREATE ROLE "Owner" LOGIN; GRANT CREATE ON DATABASE ${database} TO "Owner"`,
      );
      const asOwner = url.replace('postgres@', 'Owner@');
      await query(asOwner, released.nextIdSql());
      await query(url, nextIdSql());
      await query(asOwner, nextIdSql({ workerId: 1023 }));
      expect(await workerIdOf(asOwner)).toBe(1023);
    });

    it("shares a pool with that release's processes", async () => {
      const url = await server.createDatabase();
      const start = (options: object) =>
        released.createGenerator({
          store: released.postgresStore({ connectionString: url }),
          leaseMs: 1000,
          ...options,
        });
      const holder = await start({ workerId: 1023 });
      await query(url, nextIdSql());
      expect(await workerIdOf(url)).toBe(1021);
      await expect(query(url, nextIdSql({ workerId: 1023 }))).rejects.toThrow('is reserved by');
      await holder.close();
      await query(url, nextIdSql({ workerId: 1023 }));
      await expect(start({ workerId: 1023 })).rejects.toMatchObject({ code: 'WORKER_ID_TAKEN' });
    });
  });
});
