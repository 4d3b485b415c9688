import pg from 'pg';
import type { LeaseStore } from './lease/store.js';
import { postgresStoreWith } from './stores/postgres.js';

/** Leases in the table `snowflake_id.leases`. Takes the options of a `pg` pool. */
export function postgresStore(config: pg.PoolConfig = {}): LeaseStore {
  return postgresStoreWith(pg.Pool, config);
}
