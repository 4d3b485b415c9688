import pg from 'pg';
import { resolvePoolSettings, type SnowflakeOptions } from './generator/options.js';
import { invalidOption } from './id/error.js';
import type { LeaseStore } from './lease/store.js';
import { nextIdSetUp } from './postgres/next-id.js';
import { postgresStoreWith } from './stores/postgres/store.js';

/**
 * A store that keeps leases in the table `snowflake_id.leases`. Takes the options of a `pg` pool.
 *
 * @example
 * const store = postgresStore({ connectionString: process.env.DATABASE_URL });
 */
export function postgresStore(config: pg.PoolConfig): LeaseStore {
  // Without these, pg would fall back on its default database, where leases protect nothing.
  if (!config?.connectionString && !config?.host && !config?.database) {
    throw invalidOption(
      'postgresStore needs { connectionString }, or a host or database. If that comes from an ' +
        'environment variable, check that it is set.',
    );
  }
  return postgresStoreWith(pg, config);
}

/** Give the same values as the app does, except for `workerId`, which is the function's own. */
export type NextIdOptions = Pick<
  SnowflakeOptions,
  'layout' | 'epoch' | 'datacenterId' | 'namespace' | 'workerIdRange' | 'workerId'
>;

/** The statement that installs the column default `snowflake_id.next_id()`, for a migration. */
export function nextIdSql(options: NextIdOptions = {}): string {
  return nextIdSetUp(resolvePoolSettings(options));
}
