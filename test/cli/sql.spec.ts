import { afterAll, beforeAll, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { defineLayout, layouts } from 'nestjs-snowflake-id/core';
import { describeWith } from '../support/describe-with.js';
import { type PostgresServer, query, startPostgres } from '../support/postgres.js';
import { run } from './run.js';

const ALL = Object.entries({
  ...layouts,
  seconds: defineLayout({ timestampBits: 28, workerBits: 22, sequenceBits: 13, tickMs: 1000 }),
  before1970: defineLayout({ epoch: '1960-01-01', tickMs: 7 }),
});

describeWith('postgresql')('snowflake-id sql', () => {
  let server: PostgresServer;
  // A zone with daylight saving shows any dependence on the session's zone.
  beforeAll(async () => void (server = await startPostgres({ timezone: 'America/St_Johns' })));
  afterAll(() => server.stop());

  async function databaseWith(...flags: string[]) {
    const url = await server.createDatabase();
    const { stdout } = await run(['sql', ...flags]);
    await query(url, stdout + stdout);
    return url;
  }

  it.each(ALL)('agrees with the library on %s', async (name, layout) => {
    const url = await databaseWith('--layout', name in layouts ? name : JSON.stringify(layout));
    const ids = [
      0n,
      layout.maxId,
      ...fc.sample(fc.bigInt(0n, layout.maxId), { seed: 5, numRuns: 300 }),
    ];
    const decoded = await query(
      url,
      `SELECT round(extract(epoch FROM snowflake_timestamp(id)) * 1000)::float8 AS timestamp,
         snowflake_datacenter(id) AS "datacenterId", snowflake_worker(id) AS "workerId",
         snowflake_sequence(id) AS sequence
       FROM unnest($1::bigint[]) AS id`,
      [ids.map(String)],
    );
    expect(decoded).toEqual(ids.map((id) => layout.decode(id)));

    const times = [...decoded.map((row) => row.timestamp), layout.endsAt.getTime(), -9e11, 2.5e14]
      .flatMap((time) => [time - 1, time, time + 1])
      .map((time) => new Date(time));
    const bounds = await query(
      url,
      `SELECT snowflake_min_id(time) AS id, snowflake_min_id(time + '999 us') AS later
       FROM unnest($1::timestamptz[]) AS time`,
      [times.map((time) => time.toISOString())],
    );
    const expected = times.map((time) => String(layout.minIdAt(time)));
    expect(bounds).toEqual(expected.map((id) => ({ id, later: id })));
  });

  it('handles null and infinity, and can be indexed', async () => {
    const url = await databaseWith();
    const [row] = await query(
      url,
      `SELECT snowflake_min_id(NULL) AS a, snowflake_timestamp(NULL) AS b,
         snowflake_min_id('-infinity') AS c, snowflake_min_id('infinity') AS d`,
    );
    expect(row).toEqual({ a: null, b: null, c: '0', d: '9223372036854775807' });
    await query(
      url,
      `CREATE TABLE t (id bigint, at timestamptz GENERATED ALWAYS AS (snowflake_timestamp(id)) STORED);
       CREATE INDEX ON t (snowflake_worker(id))`,
    );
    expect(await query(url, 'INSERT INTO t VALUES (1808480519873105920) RETURNING at')).toEqual([
      { at: new Date('2024-07-03T12:38:50.538Z') },
    ]);
  });

  it('prunes a table that is partitioned by month', async () => {
    const url = await databaseWith();
    const startOf = (month: number) => `snowflake_min_id('2024-0${month}-01Z')`;
    await query(url, 'CREATE TABLE orders (id bigint PRIMARY KEY) PARTITION BY RANGE (id)');
    for (const month of [6, 7, 8]) {
      await query(
        url,
        `CREATE TABLE orders_${month} PARTITION OF orders
         FOR VALUES FROM (${startOf(month)}) TO (${startOf(month + 1)})`,
      );
    }
    const { twitter } = layouts;
    const july = [twitter.minIdAt('2024-07-01'), twitter.maxIdAt('2024-07-31T23:59:59.999Z')];
    const ids = [july[0] - 1n, ...july, july[1] + 1n].map(String);
    await query(url, 'INSERT INTO orders SELECT unnest($1::bigint[])', [ids]);

    const select = `SELECT id FROM orders WHERE id >= ${startOf(7)} AND id < ${startOf(8)} ORDER BY id`;
    expect(await query(url, select)).toEqual(july.map((id) => ({ id: String(id) })));
    const plan = JSON.stringify(await query(url, `EXPLAIN ${select}`));
    expect(new Set(plan.match(/orders_\d/g))).toEqual(new Set(['orders_7']));
  });

  it('makes a lease table that a role with no right to create can use', async () => {
    const url = await databaseWith();
    await query(
      url,
      `CREATE ROLE app LOGIN;
       GRANT USAGE ON SCHEMA snowflake_id TO app;
       GRANT SELECT, INSERT, UPDATE ON snowflake_id.leases TO app`,
    );
    const result = await run(['generate', '--store', url.replace('postgres@', 'app@')]);
    expect(result).toEqual({ code: 0, stdout: expect.stringMatching(/^\d{19}\n$/), stderr: '' });
  });
});
