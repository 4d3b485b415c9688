import { nextIdSql } from 'nestjs-snowflake-id/postgres';
import pg from 'pg';
import { startPgBouncer } from '../../support/pgbouncer.js';
import { query } from '../../support/postgres.js';
import { dumpAndRestore, startPostgresWithClock } from './server-tools.js';

export const SESSION_NAME = 'chaos-session';

export type Database = Awaited<ReturnType<typeof startDatabase>>;

/** A server with next_id() and a PgBouncer, and the faults that can be done to them. */
export async function startDatabase() {
  const server = await startPostgresWithClock();
  const { clock, url } = server;
  // Each backend sees a step up to a second late, so they disagree about the time too.
  const steppedEnv = { ...clock.env, FAKETIME_NO_CACHE: undefined, FAKETIME_CACHE_DURATION: '1' };
  const admin = url.replace(/postgres$/, 'template1');
  const setUp = () => query(url, nextIdSql());
  await setUp();
  await query(url, 'CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_id.next_id())');
  let bouncer = await startPgBouncer(url);

  /** After a failed login, PgBouncer would wait 15 s. */
  async function restartBouncer() {
    await bouncer.stop();
    bouncer = await startPgBouncer(url);
  }

  let savedLeases = '[]';

  const signalSessions = (call: string, limit: number) =>
    query(
      admin,
      `SELECT count(*) FILTER (WHERE ${call}(pid))::int FROM (
         SELECT pid FROM pg_stat_activity WHERE application_name = $1 AND state = 'active'
         ORDER BY random() LIMIT ${limit}) AS chosen`,
      [SESSION_NAME],
    );

  return {
    port: server.port,
    url,
    bouncerUrl: () => bouncer.url,
    setUp,
    setClock: clock.set,
    cancelStatements: () => signalSessions('pg_cancel_backend', 16),
    endSession: () => signalSessions('pg_terminate_backend', 1),
    async emptyLeases() {
      [{ rows: savedLeases }] = await query(
        url,
        `WITH gone AS (DELETE FROM snowflake_id.leases RETURNING *)
         SELECT json_agg(gone)::text AS rows FROM gone`,
      );
    },
    /** Replaces the lease table's rows with those that `emptyLeases` took out. */
    async restoreLeases() {
      await query(
        url,
        `TRUNCATE snowflake_id.leases; INSERT INTO snowflake_id.leases
         SELECT * FROM json_populate_recordset(NULL::snowflake_id.leases, ${pg.escapeLiteral(savedLeases)})`,
      );
    },
    async crash(clockCanStep: boolean) {
      await server.restart(clockCanStep ? steppedEnv : undefined);
      await restartBouncer();
    },
    /** Shuts everybody out first: IDs that are issued after a dump are not in it. */
    async dumpAndRestore() {
      const urlOf = (name: string) => url.replace(/postgres$/, name);
      await query(admin, 'CREATE DATABASE restored TEMPLATE template0');
      await query(admin, 'ALTER DATABASE postgres ALLOW_CONNECTIONS false');
      await query(
        admin,
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = 'postgres'",
      );
      await query(admin, 'ALTER DATABASE postgres RENAME TO dumped');
      await query(admin, 'ALTER DATABASE dumped ALLOW_CONNECTIONS true');
      await dumpAndRestore(
        server,
        urlOf('dumped'),
        urlOf('restored'),
        '--exclude-table-data=orders',
      );
      await query(admin, 'ALTER DATABASE restored RENAME TO postgres');
      await query(admin, 'DROP DATABASE dumped');
      await restartBouncer();
    },
    async stop() {
      await bouncer.stop();
      await server.stop();
    },
  };
}
