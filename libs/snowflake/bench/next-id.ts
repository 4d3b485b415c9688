import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { nextIdSql } from 'nestjs-snowflake-id/postgres';
import pg from 'pg';
import {
  type PostgresServer,
  postgresTool,
  query,
  startPostgres,
} from '../../../test/support/postgres.js';
import { installed } from '../../../test/support/programs.js';
import { type Candidate, type Candidates, compare, figure, printTable } from './harness.js';

type Work = keyof typeof WORK;

interface Input {
  url: string;
  work: Work;
}

/** What is usually pasted from the web. It repeats IDs when the clock goes back. */
const RECIPE = `CREATE SEQUENCE recipe_counter;
CREATE FUNCTION recipe_id() RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
  counter bigint;
  now_ms bigint;
BEGIN
  SELECT nextval('recipe_counter') % 4096 INTO counter;
  SELECT floor(extract(epoch FROM clock_timestamp()) * 1000) INTO now_ms;
  RETURN ((now_ms - 1288834974657) << 22) | (1 << 12) | counter;
END $$`;

const BULK = 100_000;
const SERIES = `(SELECT generate_series(1, ${BULK})) AS series`;
const ONE_ROW = 'INSERT INTO orders (total) VALUES (1)';

const WORK = {
  calls: { title: '100,000 calls in one SELECT', unit: 'µs an ID', rounds: 7 },
  bulk: { title: 'INSERT … SELECT of 100,000 rows', unit: 'µs a row', rounds: 5 },
  light: { title: 'One-row INSERT, each in a new millisecond', unit: 'µs a row', rounds: 9 },
};

/**
 * Seconds in a round, by the number of sessions. Of a longer round, the first second does not
 * count: the sessions connect and compile the function then, which a pool's sessions do only once.
 */
const SECONDS = { 1: 1, 8: 1, 64: 3 };
const SESSION_ROUNDS = 5;

async function keyedBy({ url, work }: Input, type: string, call: string): Promise<Candidate> {
  const schema = `bench_${process.pid}`;
  const client = new pg.Client({
    connectionString: url,
    options: `-c search_path=${schema},public`,
  });
  await client.connect();
  await client.query(`CREATE SCHEMA ${schema};
    CREATE TABLE orders (id ${type} PRIMARY KEY DEFAULT ${call}, total integer)`);

  async function microseconds(statement: string): Promise<number> {
    const start = performance.now();
    await client.query(statement);
    return (performance.now() - start) * 1000;
  }

  async function oneRow(): Promise<number> {
    const times = [];
    for (let count = 0; count < 101; count++) {
      // A timer would let the core fall asleep, and waking it costs more than the insert.
      for (const until = performance.now() + 1; performance.now() < until;);
      times.push(await microseconds(ONE_ROW));
    }
    return times.reduce((sum, time) => sum + time) / times.length;
  }

  const measures: Record<Work, () => Promise<number>> = {
    calls: async () => (await microseconds(`SELECT count(${call}) FROM ${SERIES}`)) / BULK,
    bulk: async () =>
      (await microseconds(`INSERT INTO orders (total) SELECT 1 FROM ${SERIES}`)) / BULK,
    light: oneRow,
  };
  return {
    async round() {
      await client.query('TRUNCATE orders');
      return { value: await measures[work]() };
    },
    close: () => client.end(),
  };
}

export const candidates: Candidates<Input> = {
  'snowflake_id.next_id()': (input) => keyedBy(input, 'bigint', 'snowflake_id.next_id()'),
  'gen_random_uuid()': (input) => keyedBy(input, 'uuid', 'gen_random_uuid()'),
  'the nextval % 4096 recipe': (input) => keyedBy(input, 'bigint', 'recipe_id()'),
  'a plain sequence': (input) => keyedBy(input, 'bigint', "nextval('recipe_counter')"),
};

/** The clients are pgbench's, since Node would be slower than the server and hide the difference. */
async function compareSessions({ url, data }: PostgresServer): Promise<void> {
  const script = join(dirname(data), 'insert.sql');
  writeFileSync(script, ONE_ROW);

  async function rate(key: string, sessions: string, seconds: number): Promise<number> {
    await query(
      url,
      `DROP TABLE IF EXISTS orders; CREATE TABLE orders (id ${key} PRIMARY KEY, total integer)`,
    );
    const flags = ['-n', '-f', script, '-c', sessions, '-j', '2', '-T', String(seconds)];
    const { stdout, stderr } = await postgresTool('pgbench', [...flags, '-P', '1', url]);
    if (seconds === 1) return Number(/^tps = ([\d.]+) \((without|excluding)/m.exec(stdout)![1]);
    const later = [...stderr.matchAll(/([\d.]+) tps/g)].slice(1);
    return later.reduce((sum, [, tps]) => sum + Number(tps), 0) / later.length;
  }

  const keys = ['bigint DEFAULT snowflake_id.next_id()', 'uuid DEFAULT gen_random_uuid()'];
  const sorted = (values: number[]): number[] => values.toSorted((a, b) => a - b);
  const median = (values: number[]): number => sorted(values)[values.length >> 1];
  const rows = [];
  for (const [sessions, seconds] of Object.entries(SECONDS)) {
    const rates: number[][] = [[], []];
    for (let round = 0; round < SESSION_ROUNDS; round++) {
      for (const at of round % 2 === 0 ? [0, 1] : [1, 0]) {
        rates[at].push(await rate(keys[at], sessions, seconds));
      }
    }
    const ratios = sorted(rates[0].map((ours, round) => ours / rates[1][round]));
    rows.push([
      sessions,
      ...rates.map((values) => figure(median(values))),
      `${median(ratios).toFixed(2)}×`,
      `${ratios[0].toFixed(2)} to ${ratios.at(-1)!.toFixed(2)}`,
    ]);
  }
  const head = ['sessions', 'next_id()', 'gen_random_uuid()', 'ratio', 'in all rounds'];
  printTable('One-row INSERTs a second', head, rows);
}

export async function run(): Promise<void> {
  if (!installed('postgresql')) return;
  // The wait for the disk is the same for every key, and would hide the difference.
  const server = await startPostgres({ fsync: 'off', autovacuum: 'off' });
  try {
    const { url } = server;
    await query(url, `${nextIdSql()}\n${RECIPE}`);
    for (const [work, comparison] of Object.entries(WORK)) {
      const input = { url, work };
      await compare({
        ...comparison,
        module: import.meta.url,
        names: Object.keys(candidates),
        input,
      });
    }
    await compareSessions(server);
  } finally {
    await server.stop();
  }
}
