import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { defineLayout, layouts } from 'nestjs-snowflake-id/core';
import { nextIdSql } from 'nestjs-snowflake-id/postgres';
import { dumpAndRestore, runTool, startPostgresWithClock } from '../chaos/next-id/server-tools.js';
import { describeWith } from '../support/describe-with.js';
import { startPgBouncer } from '../support/pgbouncer.js';
import { type PostgresServer, query, startPostgres } from '../support/postgres.js';
import { eventually } from '../support/processes.js';
import {
  databaseWithNextId,
  openSession,
  rises,
  setvalStep,
  takeIds,
  untilWaiting,
  workerIdOf,
} from './database.js';

const timeOf = (id: bigint) => layouts.twitter.decode(id).timestamp;

describeWith('postgresql', 'pgbouncer')('next_id()', () => {
  let server: PostgresServer;
  beforeAll(async () => void (server = await startPostgres()));
  afterAll(() => server.stop());

  it('gives an ID to COPY and to a trigger', async () => {
    const url = await databaseWithNextId(server);
    await query(
      url,
      `CREATE TABLE audit (LIKE orders INCLUDING ALL);
       CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql
         AS 'BEGIN INSERT INTO audit (customer) VALUES (NEW.customer); RETURN NEW; END';
       CREATE TRIGGER audit AFTER INSERT ON orders FOR EACH ROW EXECUTE FUNCTION audit()`,
    );
    await runTool('psql', '-X', url, '-c', "\\copy orders (customer) FROM PROGRAM 'seq 5000'");
    const ids = await query(url, 'SELECT id FROM orders UNION SELECT id FROM audit');
    expect(ids).toHaveLength(10_000);
  });

  it.each([
    ['twitter', 50_000],
    ['safe53', 10_000],
    ['sonyflake', 2000],
  ] as const)('is unique across sessions, and never ahead of the clock, on %s', async (name, n) => {
    const url = await databaseWithNextId(server, { layout: name });
    const bouncer = await startPgBouncer(url);
    const urls = [url, bouncer.url].flatMap((it) => Array(4).fill(it));
    const batches = await Promise.all(urls.map((it) => takeIds(it, n))).finally(() =>
      bouncer.stop(),
    );
    expect(batches.every(rises)).toBe(true);
    expect(new Set(batches.flat()).size).toBe(8 * n);
    const lastTimes = batches.map((ids) => layouts[name].decode(ids.at(-1)!).timestamp);
    expect(Math.max(...lastTimes)).toBeLessThanOrEqual(Date.now());
  });

  it('makes nobody wait for an open or aborted transaction, nor for the set-up', async () => {
    const url = await databaseWithNextId(server);
    const impatient = `${url}?options=-c lock_timeout=1`;
    const session = await openSession(url);
    const take = 'SELECT snowflake_id.next_id() AS id FROM generate_series(1, 10000)';
    await session.query('BEGIN ISOLATION LEVEL SERIALIZABLE');
    const ids = (await session.query(take)).rows.map(({ id }) => BigInt(id));
    expect(await query(url, "SELECT FROM pg_locks WHERE locktype = 'advisory'")).toEqual([]);
    await session.query(nextIdSql());
    ids.push(...(await takeIds(impatient, 10_000)));
    await session.query('SELECT 1 / 0').catch(() => {});
    ids.push(...(await takeIds(impatient, 10_000)));
    await session.end();
    ids.push(...(await takeIds(impatient, 10_000)));
    expect(rises(ids)).toBe(true);
  });

  it('gives up its lock when it is cancelled, though the transaction stays open', async () => {
    // The first call holds the lock until the next tick, which is a day away.
    const layout = defineLayout({ tickMs: 86_400_000, epoch: Date.now() - 1000 });
    const url = await databaseWithNextId(server, { layout });
    const locks = () => query(url, "SELECT pid FROM pg_locks WHERE locktype = 'advisory'");
    const session = await openSession(url);
    const call = session.query('BEGIN; SAVEPOINT s; SELECT snowflake_id.next_id()').catch(String);
    await eventually(async () => expect(await locks()).toHaveLength(1));
    await query(url, 'SELECT pg_cancel_backend($1)', [(await locks())[0].pid]);
    expect(await call).toMatch('canceling statement');
    await session.query('ROLLBACK TO s');
    expect(await locks()).toEqual([]);
    await session.end();
  });

  describe('while another session moves the tick', () => {
    const TICK_LOCK = "('x' || encode('snowtick', 'hex'))::bit(64)::bigint";

    it('waits once the last tick is old, whatever the lock_timeout, and leaves that as it was', async () => {
      const url = await databaseWithNextId(server);
      const [mover, caller] = [await openSession(url), await openSession(url)];
      await mover.query(
        `SELECT pg_advisory_lock(${TICK_LOCK}), snowflake_id.next_id(), pg_sleep(0.11)`,
      );
      await caller.query('BEGIN; SET LOCAL lock_timeout = 1');
      const call = caller.query('SELECT snowflake_id.next_id() AS id');
      await untilWaiting(url, 1);
      const released = Date.now();
      await mover.end();
      expect(timeOf(BigInt((await call).rows[0].id))).toBeGreaterThanOrEqual(released);
      expect((await caller.query('SHOW lock_timeout')).rows).toEqual([{ lock_timeout: '1ms' }]);
      await caller.end();
    });

    it('goes on in a tick that has just ended', async () => {
      const url = await databaseWithNextId(server);
      const mover = await openSession(url);
      await mover.query(`SELECT pg_advisory_lock(${TICK_LOCK})`);
      // A busy machine can miss the tick's last moments. The call then waits, and is tried again.
      await eventually(async () => {
        const [{ tick, id }] = await query(
          `${url}?options=-c statement_timeout=500`,
          `SELECT setval('snowflake_id.next_id_state',
             (floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint - $1 - 5) << 22) >> 22 AS tick,
           snowflake_id.next_id() AS id`,
          [layouts.twitter.epoch],
        );
        expect(BigInt(id) >> 22n).toBe(BigInt(tick));
      });
      await mover.end();
    });
  });

  it("does not depend on the caller's search_path", async () => {
    const url = await databaseWithNextId(server);
    const standIn = (name: string, types: string, result: string) =>
      `CREATE FUNCTION own.${name}(${types}) RETURNS ${result} LANGUAGE sql AS 'SELECT NULL::${result}';`;
    const operator = (name: string, right: string, calls: string) =>
      `CREATE OPERATOR own.${name} (LEFTARG = bigint, RIGHTARG = ${right}, FUNCTION = own.${calls});`;
    await query(
      url,
      `CREATE SCHEMA own;
       ${standIn('nextval', 'regclass', 'bigint')} ${standIn('clock_timestamp', '', 'timestamptz')}
       ${standIn('shift', 'bigint, integer', 'bigint')} ${standIn('mix', 'bigint, bigint', 'bigint')}
       ${['<<', '>>', '&', '|'].map((name) => operator(name, 'integer', 'shift')).join('')}
       ${['&', '|'].map((name) => operator(name, 'bigint', 'mix')).join('')}`,
    );
    const before = Date.now();
    const ids = await takeIds(`${url}?options=-c search_path=own,pg_catalog`, 10_000);
    expect(rises(ids)).toBe(true);
    expect(timeOf(ids[0])).toBeGreaterThanOrEqual(before);
  });

  it('gets another worker ID in a clone', async () => {
    const [original, clone] = [await databaseWithNextId(server), await server.createDatabase()];
    await dumpAndRestore(server, original, clone);
    expect(await workerIdOf(clone)).toBe(await workerIdOf(original));
    await query(clone, nextIdSql({ workerId: 1000 }));
    expect(await workerIdOf(clone)).toBe(1000);
  });
});

describeWith('postgresql', 'libfaketime')("next_id() when the server's clock steps", () => {
  let server: Awaited<ReturnType<typeof startPostgresWithClock>>;
  let clock: typeof server.clock;
  beforeAll(async () => {
    server = await startPostgresWithClock();
    clock = server.clock;
    await server.restart(clock.env);
  });
  afterAll(() => server.stop());

  async function databaseAfterLeap() {
    clock.set(0);
    const url = await databaseWithNextId(server);
    clock.set(3600);
    const ids = await takeIds(url, 5000);
    clock.set(0);
    return { url, ids };
  }

  describe('an hour ahead and back', () => {
    it('goes on from the later time, no faster than the clock', async () => {
      const { url, ids } = await databaseAfterLeap();
      const start = Date.now();
      const later = await takeIds(url, 20_000);
      expect(rises([...ids, ...later])).toBe(true);
      expect(timeOf(later[0])).toBeGreaterThan(start + 3_000_000);
      expect(timeOf(later.at(-1)!) - timeOf(later[0])).toBeLessThanOrEqual(5);
    });

    it('is brought back to the clock by a move, and never returns to the times it has used', async () => {
      const { url } = await databaseAfterLeap();
      await query(url, nextIdSql({ workerId: 1022 }));
      const [{ id }] = await query(url, 'INSERT INTO orders DEFAULT VALUES RETURNING id');
      expect(timeOf(id)).toBeLessThanOrEqual(Date.now());
      await expect(query(url, nextIdSql({ workerId: 1023 }))).rejects.toThrow(
        /Worker ID 1023 .* is reserved by snowflake_id.next_id\(\)/,
      );
    });

    it('keeps its place if a move is rolled back', async () => {
      const { url, ids } = await databaseAfterLeap();
      await query(
        url,
        `BEGIN; ${nextIdSql({ workerId: 1022 })} SELECT snowflake_id.next_id(); ROLLBACK`,
      );
      expect(rises([...ids, ...(await takeIds(url, 5000))])).toBe(true);
      expect(await workerIdOf(url)).toBe(1023);
    });

    it('keeps its place if the set-up is applied to an emptied lease table', async () => {
      const { url, ids } = await databaseAfterLeap();
      await query(url, `TRUNCATE snowflake_id.leases; ${nextIdSql()}`);
      expect(rises([...ids, ...(await takeIds(url, 5000))])).toBe(true);
    });

    it('needs the setval step after a restore of data alone', async () => {
      const { url, ids } = await databaseAfterLeap();
      const [{ last_value }] = await query(
        url,
        'SELECT last_value FROM snowflake_id.next_id_state',
      );
      const restored = await databaseWithNextId(server);
      await dumpAndRestore(server, url, restored, '--data-only', '--table=orders');
      expect((await takeIds(restored))[0]).toBeLessThan(ids[0]);
      await query(restored, setvalStep(last_value));
      expect(rises([...ids, ...(await takeIds(restored, 5000))])).toBe(true);
    });

    it('keeps its place through a crash', async () => {
      const { url, ids } = await databaseAfterLeap();
      await server.restart(clock.env);
      expect(rises([...ids, ...(await takeIds(url, 5000))])).toBe(true);
    });

    it('keeps its place through a dump and restore', async () => {
      const { url, ids } = await databaseAfterLeap();
      const restored = await server.createDatabase();
      await dumpAndRestore(server, url, restored);
      await query(restored, nextIdSql());
      expect(rises([...ids, ...(await takeIds(restored, 5000))])).toBe(true);
    });
  });

  it("fails past the layout's end, and works again once the clock is right", async () => {
    clock.set(0);
    const url = await databaseWithNextId(server);
    clock.set(Math.ceil((layouts.twitter.endsAt.getTime() - Date.now()) / 1000) + 60);
    await expect(takeIds(url)).rejects.toThrow(/no IDs after 2080-07-10.*Check the server's clock/);
    clock.set(0);
    expect(timeOf((await takeIds(url))[0])).toBeLessThanOrEqual(Date.now());
  });
});
