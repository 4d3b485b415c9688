import pg from 'pg';
import { SnowflakeError } from './id/error.js';
import type { LeaseStore } from './lease/store.js';
import { postgresStoreWith } from './stores/postgres.js';

/** Leases in the table `snowflake_id.leases`. Takes the options of a `pg` pool. */
export function postgresStore(config: pg.PoolConfig): LeaseStore {
  // pg would fall back on its default database, where leases protect nothing.
  if (!config?.connectionString && !config?.host && !config?.database) {
    throw new SnowflakeError(
      'INVALID_OPTION',
      'postgresStore needs { connectionString }, or a host or database. If that comes from an ' +
        'environment variable, check that it is set.',
    );
  }
  return postgresStoreWith(pg, config);
}
