import { PGlite } from '@electric-sql/pglite';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { createGenerator, defineLayout, layouts } from 'nestjs-snowflake-id/core';
import { type NextIdOptions, nextIdSql, postgresStore } from 'nestjs-snowflake-id/postgres';
import { dumpAndRestore } from '../chaos/next-id/server-tools.js';
import { objectsOf, run } from '../cli/run.js';
import { describeWith } from '../support/describe-with.js';
import { type PostgresServer, query, startPostgres } from '../support/postgres.js';
import { eventually } from '../support/processes.js';
import {
  databaseWithNextId,
  noticesOf,
  openSession,
  ORDERS,
  rises,
  takeIds,
  workerIdOf,
} from './database.js';

/** By worker ID: the holder, and the end of the reservation in ms from now. */
type Leases = Record<number, [holder: string | null, fromNowMs: number]>;

describe('the SQL of next_id()', () => {
  it('is the same from the command, which follows the variables of the app', async () => {
    const env = { SNOWFLAKE_WORKER_ID_RANGE: '8-15', SNOWFLAKE_WORKER_ID: '9' };
    const flags = ['--datacenter-id', '3', '--namespace', 'shop', '--epoch', '2024-01-01'];
    const sql = nextIdSql({
      datacenterId: 3,
      namespace: 'shop',
      epoch: '2024-01-01',
      workerIdRange: [8, 15],
    });
    expect((await run(['sql', '--next-id', ...flags], { env })).stdout).toBe(`${sql}\n`);
    const { stdout } = await run(['sql', '--next-id', '--worker-id', '7', '--json'], { env });
    expect(objectsOf(stdout)).toEqual([{ sql: nextIdSql({ workerId: 7 }) }]);
  });

  it.each([
    [['--next-id', '--layout', 'mastodon'], /needs a worker ID of its own/],
    [['--next-id', '--layout', '{"timestampBits":30}'], /has no IDs after 2010-11-16/],
    [['--next-id', '--worker-id', '1024'], /from 0 to 1023, not 1024/],
    [['--next-id', '--namespace', "a'; DROP"], /namespace must be/],
    [['--worker-id', '7'], /Add --next-id/],
  ])('is refused for %j', async (flags, message) => {
    const stderr = expect.stringMatching(message);
    expect(await run(['sql', ...flags])).toEqual({ code: 2, stdout: '', stderr });
  });

  it('works on PGlite', async () => {
    const db = await PGlite.create();
    for (const sql of [nextIdSql(), nextIdSql(), ORDERS]) await db.query(sql);
    const { rows } = await db.query<{ id: bigint }>(
      'INSERT INTO orders (customer) SELECT NULL FROM generate_series(1, 10000) RETURNING id',
    );
    await db.exec('DROP TABLE orders; SELECT snowflake_id.remove_next_id()');
    await db.close();
    expect(rises(rows.map(({ id }) => id))).toBe(true);
  });
});

describeWith('postgresql')('setting up next_id()', () => {
  let server: PostgresServer;
  beforeAll(async () => void (server = await startPostgres({ timezone: 'America/St_Johns' })));
  afterAll(() => server.stop());

  const generatorOn = (connectionString: string, options = {}) =>
    createGenerator({ store: postgresStore({ connectionString }), ...options });
  const records = (url: string) =>
    query(url, 'SELECT xmin, * FROM snowflake_id.leases ORDER BY namespace, key');

  async function databaseWithLeases(leases: Leases = {}) {
    const url = await server.createDatabase();
    await (await generatorOn(url, { workerId: 500 })).close();
    for (const [workerId, [holder, fromNowMs]] of Object.entries(leases)) {
      await query(url, `INSERT INTO snowflake_id.leases VALUES ('default', $1, $2)`, [
        `worker-0-${workerId}`,
        { holder, reservedUntil: Date.now() + fromNowMs, host: 'api-1', pid: 17 },
      ]);
    }
    return url;
  }

  const { mastodon: _hasOneWorkerId, ...presets } = layouts;
  it.each(
    Object.entries({
      ...presets,
      narrow: defineLayout({ timestampBits: 55, workerBits: 2, sequenceBits: 6 }),
      wide: defineLayout({
        timestampBits: 30,
        workerBits: 31,
        sequenceBits: 2,
        tickMs: 10,
        epoch: Date.now() - 1000,
      }),
      before1970: defineLayout({ epoch: '1960-01-01', tickMs: 7 }),
    }),
  )('makes IDs in the layout %s', async (_, layout) => {
    const [datacenterId, workerId] = [2 ** layout.datacenterBits - 1, 2 ** layout.workerBits - 1];
    const url = await databaseWithNextId(server, { layout, datacenterId, workerId });
    const before = layout.timeOf(layout.tickAt(Date.now()));
    const ids = await takeIds(url, 5 * 2 ** layout.sequenceBits);
    const fields = ids.map((id) => layout.decode(id));
    expect(rises(ids)).toBe(true);
    expect(new Set(fields.map((it) => `${it.datacenterId} ${it.workerId}`))).toEqual(
      new Set([`${datacenterId} ${workerId}`]),
    );
    expect(fields[0].timestamp).toBeGreaterThanOrEqual(before);
    expect(fields.at(-1)!.timestamp).toBeLessThanOrEqual(Date.now());
  });

  it('can be applied by many sessions at once, and again with no change', async () => {
    const url = await server.createDatabase();
    await Promise.all(Array.from({ length: 8 }, () => query(url, nextIdSql())));
    const state = () => query(url, 'SELECT last_value FROM snowflake_id.next_id_state');
    const before = [await records(url), await state()];
    await query(url, nextIdSql());
    expect([await records(url), await state()]).toEqual(before);
    expect(before[0].map(({ key }) => key)).toEqual(['layout', 'worker-0-1023']);
  });

  it('needs no superuser, and one grant for a role that inserts', async () => {
    const url = await server.createDatabase();
    const as = (role: string) => url.replace('postgres@', `${role}@`);
    await query(
      url,
      `CREATE ROLE owner LOGIN; CREATE ROLE writer LOGIN;
       GRANT CREATE ON DATABASE ${new URL(url).pathname.slice(1)} TO owner;
       ALTER DEFAULT PRIVILEGES FOR ROLE owner REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC`,
    );
    await query(as('owner'), nextIdSql());
    await query(url, `${ORDERS}; GRANT INSERT ON orders TO writer`);
    const insert = () => query(as('writer'), 'INSERT INTO orders DEFAULT VALUES');
    await expect(insert()).rejects.toThrow('permission denied for schema snowflake_id');
    await query(as('owner'), 'GRANT USAGE ON SCHEMA snowflake_id TO writer');
    await insert();
    expect(await query(url, 'SELECT FROM orders')).toHaveLength(1);
    for (const call of ["setval('snowflake_id.next_id_state', 1)", 'snowflake_id.remove_next_id()'])
      await expect(query(as('writer'), `SELECT ${call}`)).rejects.toMatchObject({ code: '42501' });
  });

  it('is listed by `workers`, and its worker ID goes to no process', async () => {
    const url = await databaseWithNextId(server, { workerId: 1 });
    const { stdout } = await run(['workers', '--store', url]);
    expect(stdout).toMatch(/^0 +1 +held +snowflake_id\.next_id\(\) +0 +2080-07-10T/m);
    const generator = await generatorOn(url, { workerIdRange: [0, 1] });
    expect(generator.status().workerId).toBe(0);
    await generator.close();
  });

  it.each([
    ['by default', {}, {}, 1023],
    ['in a datacenter', { datacenterId: 3, namespace: 'eu' }, {}, 31],
    ['once its holder has gone', {}, { 1023: ['a', -1] }, 1023],
  ] as [string, NextIdOptions, Leases, number][])(
    'takes the highest worker ID %s, with no notice',
    async (_, options, leases, workerId) => {
      const url = await databaseWithLeases(leases);
      expect(await noticesOf(url, nextIdSql(options))).toEqual([]);
      const layout = options.datacenterId ? layouts.twitterDatacenter : layouts.twitter;
      expect(layout.decode((await takeIds(url))[0]).workerId).toBe(workerId);
    },
  );

  it.each([
    ['a process holds it', {}, { 1023: ['a', 60_000] }, 1021],
    ['the range leaves it out', { workerIdRange: [4, 7] }, {}, 7],
  ] as [string, NextIdOptions, Leases, number][])(
    'does without the highest if %s, says so, and keeps its choice',
    async (_, options, leases, workerId) => {
      const url = await databaseWithLeases(leases);
      const notice = new RegExp(`has the worker ID ${workerId}, .* --worker-id 1023`);
      expect(await noticesOf(url, nextIdSql(options))).toEqual([expect.stringMatching(notice)]);
      await query(url, "DELETE FROM snowflake_id.leases WHERE key = 'worker-0-1023'");
      await query(url, nextIdSql());
      expect(await workerIdOf(url)).toBe(workerId);
    },
  );

  it('keeps a fixed workerId off the highest', async () => {
    const url = await databaseWithNextId(server);
    await expect(generatorOn(url, { workerId: 1023, leaseMs: 1000 })).rejects.toMatchObject({
      code: 'WORKER_ID_TAKEN',
      message: expect.stringContaining('next_id()'),
    });
  });

  describe('chooses a worker ID', () => {
    const setMark = (url: string, change: object) =>
      query(url, `UPDATE snowflake_id.leases SET record = record || $1 WHERE key = 'mark'`, [
        change,
      ]);

    it.each([
      ['among the spares that are open', { reserve: 2 }, 1022],
      ['at home once the spares have closed', { since: Date.now() - 661_000 }, 1020],
      ['among the second spares after a failover', { mark: 'old', reserve: 1, since: 0 }, 1022],
      ['among the first spares after the next', { mark: 'old', reserve: 2, since: 0 }, 1021],
    ])('%s, and leaves the records of others alone', async (_, mark, workerId) => {
      const url = await databaseWithLeases({ 1023: ['a', 60_000] });
      await setMark(url, mark);
      const before = await records(url);
      await query(url, nextIdSql());
      expect(await workerIdOf(url)).toBe(workerId);
      expect(await records(url)).toEqual(expect.arrayContaining(before));
    });

    it.each([
      ['that is new', { 7: [null, -5000] }, 4],
      ['that is released or long expired', { 7: ['a', -5000], 4: ['b', -61_000] }, 4],
      ['in another part, if need be', { 7: ['a', 60_000], 4: [null, 60_000] }, 6],
    ] as [string, Leases, number][])('%s', async (_, leases, workerId) => {
      const url = await databaseWithLeases(leases);
      await query(url, nextIdSql({ workerIdRange: [4, 7] }));
      expect(await workerIdOf(url)).toBe(workerId);
    });

    it('again, if a process claims the first at the same moment', async () => {
      const url = await databaseWithLeases();
      const process = await openSession(url);
      const record = { holder: 'a', reservedUntil: Date.now() + 600_000 };
      await process.query(`BEGIN; INSERT INTO snowflake_id.leases
        VALUES ('default', 'worker-0-1023', '${JSON.stringify(record)}')`);
      const applied = query(url, nextIdSql());
      await eventually(async () =>
        expect(await query(url, 'SELECT FROM pg_locks WHERE NOT granted')).toHaveLength(1),
      );
      await process.query('COMMIT');
      await Promise.all([applied, process.end()]);
      expect(await workerIdOf(url)).toBe(1021);
    });

    it('and starts after the last tick of its earlier holder', async () => {
      const layout = defineLayout({ tickMs: 500 });
      const url = await server.createDatabase();
      const generator = await generatorOn(url, { layout, workerId: 1 });
      const last = generator.nextId();
      await generator.close();
      await query(url, nextIdSql({ layout, workerId: 1 }));
      const [first] = await takeIds(url);
      expect(layout.decode(first).timestamp).toBeGreaterThan(layout.decode(last).timestamp);
    });
  });

  it.each([
    [{ workerId: 7 }, /Worker ID 7 of namespace "default" is reserved by api-1 \(PID 17\) until 2/],
    [{ workerIdRange: [7, 8] }, /All worker IDs from 7 to 8 .* are taken/],
    [{ layout: 'discord' }, /Namespace "default" uses the layout .*1288834974657.*1420070400000/],
  ] as const)('refuses %j, and changes nothing', async (options, message) => {
    const url = await databaseWithLeases({ 7: ['a', 60_000], 8: ['b', 60_000] });
    const before = await records(url);
    await expect(query(url, nextIdSql(options))).rejects.toThrow(message);
    expect(await records(url)).toEqual(before);
    await expect(takeIds(url)).rejects.toThrow('does not exist');
  });

  it.each([{ namespace: 'other' }, { datacenterId: 1 }])(
    'refuses a second function with %j',
    async (options) => {
      const url = await databaseWithNextId(server, { workerId: 7 });
      await expect(query(url, nextIdSql(options))).rejects.toThrow('already holds "worker-0-7"');
      await query(url, nextIdSql());
      expect(await workerIdOf(url)).toBe(7);
    },
  );

  describe('with a lower worker ID, and without its lease record', () => {
    const store = postgresStore({ host: '127.0.0.1' });
    const reset = /DELETE .*'default'/.exec(store.howToReset('default'))![0];

    it.each([
      [reset, 'has stopped: its lease record "worker-0-7" is gone'],
      ['TRUNCATE snowflake_id.leases', 'has stopped'],
      ['DROP TABLE snowflake_id.leases', 'relation "snowflake_id.leases" does not exist'],
    ])('it stops after %s, until it is applied again', async (loss, message) => {
      const url = await databaseWithNextId(server, { workerId: 7 });
      await query(url, loss);
      await expect(takeIds(url, 5000)).rejects.toThrow(message);
      const generator = await generatorOn(url, { workerId: 7 });
      await expect(takeIds(url)).rejects.toThrow('has stopped');
      await query(url, nextIdSql({ workerId: 8 }));
      expect(await workerIdOf(url)).toBe(8);
      await generator.close();
    });

    it('it stops in a copy of the schema alone', async () => {
      const from = await databaseWithNextId(server, { workerId: 7 });
      const to = await server.createDatabase();
      await dumpAndRestore(server, from, to, '--schema-only');
      await expect(takeIds(to)).rejects.toThrow('has stopped');
      await query(to, nextIdSql());
      expect(await workerIdOf(to)).toBe(7);
    });

    it('it still refuses another layout', async () => {
      const url = await databaseWithNextId(server);
      await query(url, reset);
      await expect(query(url, nextIdSql({ epoch: '2024-01-01' }))).rejects.toThrow(
        /has the layout .*first run SELECT snowflake_id.remove_next_id/,
      );
    });
  });

  it('is removed once no column uses it, and frees its worker ID after its last ID', async () => {
    const url = await databaseWithNextId(server, { workerId: 7 });
    const remove = () => query(url, 'SELECT snowflake_id.remove_next_id()');
    await expect(remove()).rejects.toMatchObject({ detail: expect.stringContaining('orders') });
    await query(url, 'ALTER TABLE orders ALTER id DROP DEFAULT');

    const caller = await openSession(url);
    await caller.query('BEGIN; SELECT snowflake_id.next_id()');
    const removed = remove();
    await eventually(async () =>
      expect(await query(url, 'SELECT FROM pg_locks WHERE NOT granted')).toHaveLength(1),
    );
    // As after a leap of the clock.
    await caller.query(`SELECT setval('snowflake_id.next_id_state', last_value + (60000::bigint << 22))
      FROM snowflake_id.next_id_state`);
    const last = (await caller.query('SELECT snowflake_id.next_id()')).rows[0].next_id;
    await Promise.all([caller.end(), removed]);

    const { stdout } = await run(['workers', '--json', '--store', url]);
    expect(objectsOf(stdout)).toMatchObject([
      { workerId: 7, state: 'released', reservedUntil: layouts.twitter.decode(last).timestamp },
    ]);
    await query(url, nextIdSql());
    expect(await workerIdOf(url)).toBe(1023);
  });
});
