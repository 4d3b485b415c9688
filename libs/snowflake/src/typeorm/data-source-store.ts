import type pg from 'pg';
import type { DataSource } from 'typeorm';
import type { PostgresDriver } from 'typeorm/driver/postgres/PostgresDriver.js';
import type { LeaseStore } from '../lease/store.js';
import { postgresStoreWith } from '../stores/postgres.js';

/** A store that connects as a Postgres DataSource does, but apart from its pool. */
export function storeOf(dataSource: DataSource): LeaseStore {
  const driver = dataSource.driver as PostgresDriver;
  const { options } = driver;
  const server = options.replication?.master ?? options;
  return postgresStoreWith(driver.postgres as typeof pg, {
    connectionString: server.url,
    host: server.host,
    port: server.port,
    user: server.username,
    password: server.password,
    database: server.database,
    ssl: server.ssl as pg.PoolConfig['ssl'],
    connectionTimeoutMillis: options.connectTimeoutMS,
    application_name: options.applicationName ?? server.applicationName,
    ...(options.extra as pg.PoolConfig | undefined),
  });
}
