import { setTimeout as sleep } from 'node:timers/promises';
import { createGenerator } from 'nestjs-snowflake-id/core';
import { postgresStore } from 'nestjs-snowflake-id/postgres';
import pg from 'pg';
import { startPgBouncer } from '../support/pgbouncer.js';
import { query, startPostgres } from '../support/postgres.js';

const GENERATORS = 10;
const BACKENDS = `
  SELECT count(*)::int AS backends FROM pg_stat_activity
  WHERE application_name LIKE 'lease-%' GROUP BY application_name`;

/** Locks the lease table under ten generators, directly and behind PgBouncer at the same time. */
export async function checkLockedTable(seconds: number) {
  const routes = await Promise.all([false, true].map((pooled) => lockTable(seconds, pooled)));
  for (const { route, most, total, slowestQueryMs } of routes) {
    console.log(
      `table locked for ${seconds} s, ${route}: at most ${most} backends a generator and ${total} ` +
        `for all ${GENERATORS}; the app's slowest query took ${Math.round(slowestQueryMs)} ms`,
    );
  }
  return routes.every(({ most }) => most > 0 && most <= 2);
}

async function lockTable(seconds: number, pooled: boolean) {
  const server = await startPostgres();
  const bouncer = pooled ? await startPgBouncer(server.url) : undefined;
  const { url } = bouncer ?? server;
  const locker = new pg.Client(server.url).on('error', () => {});
  try {
    // The lease runs out halfway, so callers set off attempts too.
    const start = (name: string) =>
      createGenerator({
        store: postgresStore({ connectionString: url, application_name: name }),
        leaseMs: seconds * 500,
      });
    const crowd = await Promise.all(
      Array.from({ length: GENERATORS }, (_, n) => start(`lease-${n}`)),
    );
    for (const ids of crowd) ids.on('*', () => {});
    await locker.connect();
    await locker.query('BEGIN; LOCK snowflake_id.leases');

    const seen = { most: 0, total: 0, slowestQueryMs: 0 };
    for (
      const end = performance.now() + seconds * 1000;
      performance.now() < end;
      await sleep(100)
    ) {
      for (const ids of crowd) ids.nextIdsAsync(1).catch(() => {});
      const counts: number[] = (await query(server.url, BACKENDS)).map((row) => row.backends);
      const askedAt = performance.now();
      await query(url, 'SELECT 1');
      seen.slowestQueryMs = Math.max(seen.slowestQueryMs, performance.now() - askedAt);
      seen.most = Math.max(seen.most, ...counts);
      seen.total = Math.max(
        seen.total,
        counts.reduce((sum, count) => sum + count, 0),
      );
    }

    await locker.query('COMMIT');
    await Promise.all(crowd.map((ids) => ids.nextIdsAsync(1).finally(() => ids.close())));
    return { route: pooled ? 'behind PgBouncer' : 'directly', ...seen };
  } finally {
    await bouncer?.stop();
    await server.stop();
  }
}
