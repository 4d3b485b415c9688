import { afterAll, beforeAll, beforeEach, expect, it } from '@jest/globals';
import pg from 'pg';
import { describeWith } from '../support/describe-with.js';
import { eventually } from '../support/processes.js';
import { type PostgresServer, query, startPostgres } from '../support/postgres.js';
import { startProxy } from '../support/proxy.js';
import { KEYS, runBenchmark, startBenchmark } from './run-benchmark.js';

const SMALL = '--rows 3000 --writers 2 --repeats 1';
const ENDLESS = '--rows 100m --writers 4';

describeWith('postgresql')('the B-tree benchmark on a server', () => {
  let server: PostgresServer;
  let url: string;

  beforeAll(async () => void (server = await startPostgres({ fsync: 'off' })));
  afterAll(() => server.stop());
  beforeEach(async () => void (url = await server.createDatabase()));

  const inventory = () =>
    query(
      url,
      `SELECT nspname AS name, oid FROM pg_namespace UNION ALL SELECT extname, oid FROM pg_extension
       UNION ALL SELECT relname, oid FROM pg_class UNION ALL SELECT proname, oid FROM pg_proc
       ORDER BY 2, 1`,
    );
  const untilSession = (condition: string) =>
    eventually(async () => {
      const sql = `SELECT FROM pg_stat_activity WHERE application_name = 'snowflake-btree' AND ${condition}`;
      expect(await query(url, sql)).not.toHaveLength(0);
    });
  const untilInserting = () => untilSession(`query LIKE '%INSERT INTO%'`);

  async function urlOfNewRole(grants: string) {
    const address = new URL(url);
    const database = address.pathname.slice(1);
    address.username = `role_${database}`;
    await query(url, `CREATE ROLE ${address.username} LOGIN`);
    await query(url, grants.replaceAll('$role', address.username).replace('$db', database));
    return address.href;
  }

  it('measures every key and writer count, and leaves nothing behind', async () => {
    const before = await inventory();
    const run = await runBenchmark(url, '--rows 20,001 --writers 4,1 --repeats 2');
    const { results, server, client } = run.report();

    expect(results.map(({ key, writers, rows }) => [key, writers, rows])).toEqual(
      [1, 4].flatMap((writers) => KEYS.map((key) => [key, writers, 20_001])),
    );
    for (const result of results) {
      expect(Object.keys(result.unavailable)).toEqual(
        result.key === 'identity' ? ['keyNanoseconds'] : [],
      );
      expect(result.throughput.at(-1)!.rows).toBe(20_001);
      expect(result.treeDepth).toBe(result.key === 'uuidv4-text' ? 3 : 2);
      expect(result.walBytes).toBeGreaterThan(20_001 * 150);
      expect(result.rowsPerSecond).toBeGreaterThan(result.spread.rowsPerSecond!.min);
    }
    const [snowflake, uuidv4, uuidv7, text, identity] = results;
    expect(snowflake.indexBytes).toBe(identity.indexBytes);
    expect(snowflake.indexBytes).toBeLessThan(uuidv7.indexBytes!);
    expect(uuidv4.indexBytes).toBeLessThan(text.indexBytes!);
    for (const ordered of [snowflake, uuidv7, identity]) {
      expect(ordered.leafFillPercent).toBeGreaterThan(88);
      expect(ordered.fragmentationPercent).toBe(0);
      expect(ordered.leafMap!.touchedPercent.slice(0, 25)).toEqual(Array(25).fill(0));
      expect(ordered.leafMap!.touchedPercent.at(-1)).toBe(100);
    }
    expect(uuidv4.leafMap!.touchedPages).toBe(uuidv4.leafMap!.leafPages);

    expect(server).toMatchObject({ embedded: false, settings: { fsync: 'off' } });
    expect(client.peakMemoryBytes).toBeGreaterThan(10e6);
    expect(run.stdout).toMatch(/Leaf fill +│ +\d\d\.\d%/);
    expect(run.stderr).toContain('100%');
    expect(run.read('report.html')).toContain(server.version);
    expect(run.read('chart.svg')).toMatch(/^<svg [^>]*xmlns=/);
    expect(await inventory()).toEqual(before);
    expect(run.temporaryFiles()).toEqual([]);
  });

  it('gives nulls with reasons to a role without privileges', async () => {
    const run = await runBenchmark(
      await urlOfNewRole('GRANT CREATE ON DATABASE $db TO $role'),
      SMALL,
    );
    const denied = expect.stringContaining('permission denied to create extension');
    expect(run.report().results).toHaveLength(5);
    for (const result of run.report().results) {
      expect(result).toMatchObject({
        leafFillPercent: null,
        pageSplits: null,
        leafMap: null,
        unavailable: { leafFillPercent: denied, pageSplits: denied, leafMap: denied },
      });
      expect(result.walBytes).toBeGreaterThan(0);
      expect(result.indexBytes).toBeGreaterThan(0);
    }
    expect([run.stdout, run.read('report.html')]).toEqual([denied, denied]);
  });

  it('gives the tree to a role that may use an installed pgstattuple', async () => {
    const monitor = await urlOfNewRole(
      'CREATE EXTENSION pgstattuple; GRANT CREATE ON DATABASE $db TO $role; GRANT pg_monitor TO $role',
    );
    const [snowflake] = (await runBenchmark(monitor, SMALL)).report().results;
    expect(snowflake).toMatchObject({ treeDepth: 2, leafMap: null });
  });

  it('uses and keeps extensions that were already there', async () => {
    await query(
      url,
      `CREATE SCHEMA "DBA's ""tools"""; CREATE EXTENSION pageinspect SCHEMA "DBA's ""tools""";
       CREATE EXTENSION pgstattuple`,
    );
    const before = await inventory();
    const [snowflake] = (await runBenchmark(url, SMALL)).report().results;
    expect(snowflake.unavailable).toEqual({});
    expect(await inventory()).toEqual(before);
  });

  it('counts only its own WAL while another run comes and goes', async () => {
    const before = await inventory();
    const other = startBenchmark(url, '--rows 10k --writers 1 --repeats 100');
    await untilInserting();
    const runs = await Promise.all([runBenchmark(url, SMALL), runBenchmark(url, SMALL)]);
    expect(other.child.exitCode).toBeNull();
    other.child.kill('SIGINT');
    expect(await other.exitCode).toBe(130);

    const [alone] = (await runBenchmark(url, SMALL)).report().results;
    for (const { results } of runs.map((run) => run.report())) {
      expect(results.slice(0, 4).map((result) => result.unavailable)).toEqual([{}, {}, {}, {}]);
      expect(results[0].walBytes).toBeLessThan(alone.walBytes! * 1.15);
    }
    expect(await inventory()).toEqual(before);
  });

  it.each([
    ['SIGINT', 130],
    ['SIGTERM', 143],
    ['SIGHUP', 129],
  ] as const)('cleans up on %s, even if it comes twice', async (signal, code) => {
    const before = await inventory();
    const run = startBenchmark(url, ENDLESS);
    await untilInserting();
    run.child.kill(signal);
    setImmediate(() => run.child.kill(signal));
    expect(await run.exitCode).toBe(code);
    expect(run.stderr).toContain('Interrupted');
    expect(await inventory()).toEqual(before);
    expect(run.temporaryFiles()).toEqual([]);
  });

  it('leaves no extension when interrupted while creating one', async () => {
    const before = await inventory();
    const rival = new pg.Client(url);
    await rival.connect();
    await rival.query('BEGIN; CREATE EXTENSION pageinspect');
    const run = startBenchmark(url, SMALL);
    await untilSession(`query LIKE 'CREATE EXTENSION pageinspect%' AND wait_event_type = 'Lock'`);
    run.child.kill('SIGINT');
    await rival.end();
    expect(await run.exitCode).toBe(130);
    expect(await inventory()).toEqual(before);
  });

  async function insertThroughProxy() {
    const before = await inventory();
    const proxy = await startProxy(server.port);
    const run = startBenchmark(url.replace(`:${server.port}`, `:${proxy.port}`), ENDLESS);
    const exitCode = run.exitCode.finally(() => proxy.stop());
    await untilInserting();
    return { before, proxy, run, exitCode };
  }

  it('cleans up after losing its connections', async () => {
    const { before, proxy, exitCode } = await insertThroughProxy();
    proxy.set('drop');
    proxy.set('pass');
    expect(await exitCode).toBe(1);
    expect(await inventory()).toEqual(before);
  });

  it('ends on Ctrl-C while the server is silent, with the statement that cleans up', async () => {
    const { before, proxy, run, exitCode } = await insertThroughProxy();
    proxy.set('stall');
    run.child.kill('SIGINT');
    expect(await exitCode).toBe(130);
    await query(url, /DROP SCHEMA .*;/.exec(run.stderr)![0]);
    expect(await inventory()).toEqual(before);
  });

  it('says what a role that cannot create a schema needs', async () => {
    const run = startBenchmark(await urlOfNewRole('GRANT CONNECT ON DATABASE $db TO $role'), SMALL);
    expect(await run.exitCode).toBe(1);
    expect(run.stderr).toMatch(/permission denied.*CREATE privilege/);
  });

  it('refuses a database that publishes all of its tables', async () => {
    await query(url, 'CREATE PUBLICATION everything FOR ALL TABLES');
    const run = startBenchmark(url, SMALL);
    expect(await run.exitCode).toBe(1);
    expect(run.stderr).toContain('"everything" is FOR ALL TABLES');
  });

  it("shows the server's words as text in the page", async () => {
    await query(
      url,
      `CREATE FUNCTION refuse() RETURNS event_trigger LANGUAGE plpgsql
         AS $$ BEGIN RAISE 'Ask <b>R&D</b> first'; END $$;
       CREATE EVENT TRIGGER refuse ON ddl_command_start WHEN TAG IN ('CREATE EXTENSION')
         EXECUTE FUNCTION refuse()`,
    );
    const page = (await runBenchmark(url, SMALL)).read('report.html');
    expect(page).toContain('Ask &lt;b&gt;R&amp;D&lt;/b&gt; first');
    expect(page).not.toContain('<b>');
  });
});
