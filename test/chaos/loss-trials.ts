// Failovers and restores of a real Postgres. This process and its servers run on one faked clock,
// which is stepped to let the spares close. Each generator has a connection of its own.
import { setTimeout as sleep } from 'node:timers/promises';
import type { IdGenerator } from 'nestjs-snowflake-id/core';
import { fakeClock } from '../support/fake-clock.js';
import { postgresTool, query, startPostgres, startReplica } from '../support/postgres.js';
import { eventually } from '../support/processes.js';
import { type FaultProxy, startProxy } from '../support/proxy.js';
import { releasedLibrary } from '../support/released.js';

export interface TrialsSetup {
  trials: number;
  clockFile: string;
  /** Runs a release with no spares instead, to show that the trials can find a duplicate. */
  released: boolean;
}

export interface Trial {
  name: string;
  ids: number;
  duplicates: number;
  slowestStartMs: number;
}

const LOSSES = ['failover', 'restore', 'failover', 'restart, then restore'] as const;
const POOLS = [
  { name: 'pool of 32', size: 32, expired: 0, forgotten: 3 },
  { name: 'aged pool of 1,024', size: 1024, expired: 1020, forgotten: 12 },
];
const QUARTER_HOUR_SECONDS = 900;

const { trials, clockFile, released } = JSON.parse(process.argv[2]) as TrialsSetup;
const library = (entry: string) =>
  import(released ? `${releasedLibrary(1)}/${entry}.js` : `nestjs-snowflake-id/${entry}`);
const [{ createGenerator }, { postgresStore }] = [await library('core'), await library('postgres')];
// The servers run as another user, and cannot open this process's libfaketime semaphore. Told of it,
// they fail to start whenever a killed process has left one behind under their own PID.
delete process.env.FAKETIME_SHARED;
const clock = fakeClock(clockFile);
let clockSeconds = 0;
let server = await startPostgres();
const appUrl = (port = server.port) => `postgres://postgres@127.0.0.1:${port}/app`;

class Run {
  readonly generators: IdGenerator[] = [];
  readonly issued: bigint[] = [];

  constructor(
    readonly pool: (typeof POOLS)[number],
    /** How the generators that were there before the loss reach the server. */
    readonly proxy: FaultProxy,
  ) {}

  async start(count: number, port = this.proxy.port) {
    const options = { workerIdRange: [0, this.pool.size - 1] };
    const startOne = () =>
      createGenerator({ ...options, store: postgresStore({ connectionString: appUrl(port) }) });
    this.generators.push(...(await Promise.all(Array.from({ length: count }, startOne))));
  }

  /** A pool in long use: its first holder has moved home, and crashes have left their records. */
  async age() {
    await this.start(1);
    await query(
      appUrl(),
      `INSERT INTO snowflake_id.leases
       SELECT 'default', 'worker-0-' || id, '{"holder":"gone","reservedUntil":1,"host":"a","pid":1}'
       FROM generate_series(0, 1023) id ORDER BY random() LIMIT $1 ON CONFLICT DO NOTHING`,
      [this.pool.expired],
    );
    await this.passQuarterHour();
  }

  async passQuarterHour() {
    clock.set((clockSeconds += QUARTER_HOUR_SECONDS));
    for (const ids of this.generators) this.issued.push(...(await ids.nextIdsAsync(1)));
  }

  /** All take IDs in the same milliseconds, so two on one worker ID would make the same. */
  async issue(ms: number) {
    for (const end = performance.now() + ms; performance.now() < end; await sleep(2)) {
      for (const ids of this.generators) this.issued.push(ids.nextId());
    }
  }

  async startForgotten() {
    await this.start(this.pool.forgotten);
    await this.issue(100);
  }

  async failOver() {
    const link = await startProxy(server.port);
    const replica = await startReplica(link.port);
    link.set('stall');
    await this.startForgotten();
    await server.stop();
    await link.stop();
    await replica.promote();
    server = replica;
  }

  async restore({ restartFirst = false, cutOff = false }) {
    const dump = `${clockFile}.dump`;
    await postgresTool('pg_dump', ['-Fc', '-f', dump, appUrl()]);
    if (restartFirst) {
      await server.crash();
      await server.resume();
      await this.start(2);
      await this.passQuarterHour();
    }
    await this.startForgotten();
    if (cutOff) this.proxy.set('drop');
    await recreateDatabase();
    await postgresTool('pg_restore', ['--single-transaction', '-d', appUrl(), dump]);
  }
}

async function recreateDatabase() {
  await query(server.url, 'DROP DATABASE IF EXISTS app WITH (FORCE)');
  await query(server.url, 'CREATE DATABASE app');
}

async function runTrial(number: number): Promise<Trial> {
  const pool = POOLS[number % POOLS.length];
  const loss = LOSSES[Math.floor(number / POOLS.length) % LOSSES.length];
  await eventually(recreateDatabase);
  const run = new Run(pool, await startProxy(server.port));
  await run.age();
  if (loss === 'failover') await run.failOver();
  else await run.restore({ restartFirst: loss !== 'restore', cutOff: number % 3 > 0 });

  const answeredAt = performance.now();
  await run.start(pool.forgotten + 1, server.port);
  const slowestStartMs = performance.now() - answeredAt;
  await run.issue(300);

  await Promise.all(run.generators.map((ids) => ids.close()));
  await run.proxy.stop();
  const duplicates = run.issued.length - new Set(run.issued).size;
  return { name: `${loss}, ${pool.name}`, ids: run.issued.length, duplicates, slowestStartMs };
}

try {
  for (let number = 0; number < trials; number++) process.send!(await runTrial(number));
} finally {
  await server.stop();
}
process.disconnect();
