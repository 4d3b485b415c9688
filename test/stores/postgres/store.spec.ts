import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, it } from '@jest/globals';
import type { IdGenerator, SnowflakeOptions } from 'nestjs-snowflake-id/core';
import { postgresStore } from 'nestjs-snowflake-id/postgres';
import { listLeases } from '../../../libs/snowflake/src/lease/list-leases.js';
import { LEASE_TABLE_SQL } from '../../../libs/snowflake/src/stores/postgres/schema.js';
import { describeWith } from '../../support/describe-with.js';
import { fakeClock } from '../../support/fake-clock.js';
import { startPgBouncer } from '../../support/pgbouncer.js';
import { type PostgresServer, query, startPostgres } from '../../support/postgres.js';
import { eventually } from '../../support/processes.js';
import { startProxy } from '../../support/proxy.js';
import { useGenerators } from '../../support/generators.js';
import { script } from '../script.js';

describeWith('postgresql')('leases on Postgres', () => {
  let server: PostgresServer;
  let url: string;
  const startWith = useGenerators();

  beforeAll(async () => void (server = await startPostgres()));
  afterAll(() => server.stop());
  beforeEach(async () => void (url = await server.createDatabase()));

  const start = (options: SnowflakeOptions = {}, connectionString = url) =>
    startWith({ store: postgresStore({ connectionString }), ...options });
  const asRole = (role: string) => url.replace('postgres@', `${role}@`);
  const alterDatabase = (change: string) =>
    query(url, `ALTER DATABASE ${new URL(url).pathname.slice(1)} ${change}`);
  const workerIdsOf = (crowd: IdGenerator[]) => new Set(crowd.map((ids) => ids.status().workerId));
  const PROCESS = `
    const { postgresStore } = await import('nestjs-snowflake-id/postgres');
    const store = postgresStore({ connectionString: input.url });
    const start = () => createGenerator({ ...input.options, store });`;

  it.each(['read committed', 'serializable'])(
    'serves 50 connections at once on an empty database (%s)',
    async (isolation) => {
      await alterDatabase(`SET default_transaction_isolation = '${isolation}'`);
      const crowd = Array.from({ length: 50 }, () => start({ workerIdRange: [0, 49] }));
      expect(workerIdsOf(await Promise.all(crowd)).size).toBe(50);
    },
  );

  it('points a role that may not create tables to the SQL, and works once it is applied', async () => {
    await query(url, 'CREATE ROLE limited LOGIN');
    await expect(start({}, asRole('limited'))).rejects.toThrow(/`snowflake-id sql`/);
    await query(
      url,
      `${LEASE_TABLE_SQL} GRANT USAGE ON SCHEMA snowflake_id TO limited;
       GRANT SELECT, INSERT, UPDATE ON snowflake_id.leases TO limited`,
    );
    expect((await start({}, asRole('limited'))).status().state).toBe('ready');
  });

  it('names row-level security as the cause, and a policy that works', async () => {
    await (await start()).close();
    await query(
      url,
      `CREATE ROLE guarded LOGIN; GRANT USAGE ON SCHEMA snowflake_id TO guarded;
       GRANT SELECT, INSERT, UPDATE ON snowflake_id.leases TO guarded;
       ALTER TABLE snowflake_id.leases ENABLE ROW LEVEL SECURITY;
       CREATE POLICY others ON snowflake_id.leases TO pg_monitor USING (true)`,
    );
    const list = () => listLeases(postgresStore({ connectionString: asRole('guarded') }));
    await expect(list()).rejects.toThrow('Row-level security');
    await expect(start({}, asRole('guarded'))).rejects.toThrow('Row-level security');

    await query(url, 'CREATE POLICY reading ON snowflake_id.leases FOR SELECT USING (true)');
    expect(await list()).toHaveLength(1);
    const refusal = await start({}, asRole('guarded')).catch((error) => error);
    await query(url, /CREATE POLICY.*/.exec(refusal.message)![0].replace('<role>', 'guarded'));
    expect((await start({}, asRole('guarded'))).status().state).toBe('ready');
  });

  it('names `lazy` to a role that may only read', async () => {
    await (await start()).close();
    await query(
      url,
      `CREATE ROLE viewer LOGIN; GRANT USAGE ON SCHEMA snowflake_id TO viewer;
       GRANT SELECT ON snowflake_id.leases TO viewer`,
    );
    await expect(start({}, asRole('viewer'))).rejects.toThrow('`lazy`');
    await query(url, 'ALTER ROLE viewer SET default_transaction_read_only = on');
    await expect(start({}, asRole('viewer'))).rejects.toThrow(/read-only.*`lazy`/);
  });

  it.each([
    'ALTER FUNCTION pg_advisory_xact_lock(int, int) RENAME TO gone',
    // A view has no xmin.
    `${LEASE_TABLE_SQL} ALTER TABLE snowflake_id.leases RENAME TO stored;
     CREATE VIEW snowflake_id.leases AS TABLE snowflake_id.stored`,
  ])('names the option `store` on a server that lacks something (%#)', async (lack) => {
    await query(url, lack);
    await expect(start()).rejects.toMatchObject({
      code: 'UNSUPPORTED',
      message: expect.stringMatching(/lacks something.*(xmin|advisory).*`store`/),
    });
  });

  it('gives two roles with different search paths one table', async () => {
    const started = [];
    for (const role of ['north', 'south']) {
      await query(
        url,
        `CREATE ROLE ${role} LOGIN SUPERUSER; CREATE SCHEMA ${role};
         ALTER ROLE ${role} SET search_path = ${role}`,
      );
      started.push(await start({ workerIdRange: [0, 1] }, asRole(role)));
    }
    expect(workerIdsOf(started).size).toBe(2);
    const tables = await query(url, "SELECT schemaname FROM pg_tables WHERE tablename = 'leases'");
    expect(tables).toEqual([{ schemaname: 'snowflake_id' }]);
  });

  it('keeps its worker ID, and warns, when the table is dropped', async () => {
    const ids = await start({ leaseMs: 6000 });
    const before = ids.nextId();
    await query(url, 'DROP SCHEMA snowflake_id CASCADE');
    await eventually(() => expect(ids.events).toContain('leaseRecovered'));
    expect(ids.events).toEqual(['renewalFailed', 'storeLostWrites', 'leaseRecovered']);
    expect(ids.decode(ids.nextId()).workerId).toBe(ids.decode(before).workerId);
  });

  it('commits durably where the database does not by default', async () => {
    await query(
      url,
      `${LEASE_TABLE_SQL} CREATE TABLE seen (setting text);
       CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
         INSERT INTO seen VALUES (current_setting('synchronous_commit')); RETURN NULL; END $$;
       CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT OR UPDATE ON snowflake_id.leases
         INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note()`,
    );
    await alterDatabase('SET synchronous_commit = off');
    await (await start()).close();
    expect(await query(url, 'SELECT DISTINCT setting FROM seen')).toEqual([{ setting: 'on' }]);
  });

  it('runs one of three replicas with the same workerId; the others name it', async () => {
    const replicas = [0, 1, 2].map(() =>
      script(`${PROCESS} say(await start().then(() => stayAlive() && 'runs', String));`, {
        url,
        options: { workerId: 7, leaseMs: 3000 },
      }),
    );
    const outcomes = await Promise.all(replicas.map(({ next }) => next()));
    const holder = replicas[outcomes.indexOf('runs')].child.pid;
    const refusal = expect.stringMatching(`Worker ID 7 .* \\(PID ${holder}\\)`);
    expect(outcomes.filter((outcome) => outcome !== 'runs')).toEqual([refusal, refusal]);
  });

  it('lets the process end when the server refuses it and the socket stays open', async () => {
    const proxy = await startProxy(server.port);
    proxy.set('linger');
    const { next, exitCode } = script(`${PROCESS} say(await start().catch(String));`, {
      url: `postgres://postgres@127.0.0.1:${proxy.port}/missing`,
    });
    expect(await next()).toContain('database "missing" does not exist');
    expect(await exitCode).toBe(0);
    await proxy.stop();
  }, 30_000);

  describeWith('pgbouncer')('behind PgBouncer in transaction mode', () => {
    it('claims, renews and releases', async () => {
      const bouncer = await startPgBouncer(url);
      try {
        const options = { workerIdRange: [0, 29], leaseMs: 6000 } as const;
        const crowd = await Promise.all(
          Array.from({ length: 10 }, () => start(options, bouncer.url)),
        );
        expect(workerIdsOf(crowd).size).toBe(10);
        const earliest = "SELECT min((record->>'reservedUntil')::bigint) FROM snowflake_id.leases";
        const [first] = await query(url, earliest);
        await eventually(async () => expect(await query(url, earliest)).not.toEqual([first]));
        await Promise.all(crowd.map((ids) => ids.close()));
        expect(crowd.flatMap(({ events }) => events)).toEqual(crowd.map(() => 'leaseReleased'));
      } finally {
        await bouncer.stop();
      }
    });
  });

  describeWith('libfaketime')('with a real clock that leaps a year', () => {
    it('puts that time into no ID, and goes on', async () => {
      const folder = mkdtempSync(join(tmpdir(), 'snowflake-clock-'));
      const clock = fakeClock(join(folder, 'offset'));
      const { child, next } = script(
        `${PROCESS} const ids = await start();
         for await (const _ of process.stdin) {
           const [id] = await ids.nextIdsAsync(1);
           say({ ...ids.decode(id), ...ids.status() });
         }`,
        { url },
        clock.env,
      );
      for (const [offset, state] of [
        [0, 'ready'],
        [365 * 86_400, 'degraded'],
        [0, 'ready'],
      ] as const) {
        clock.set(offset);
        child.stdin.write('.');
        const seen = await next();
        expect(seen.state).toBe(state);
        expect(Math.abs(seen.timestamp - Date.now())).toBeLessThan(10_000);
      }
      child.kill('SIGKILL');
      rmSync(folder, { recursive: true });
    });
  });
});
