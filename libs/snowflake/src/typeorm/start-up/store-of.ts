import type pg from 'pg';
import type { DataSource } from 'typeorm';
import type { MysqlDriver } from 'typeorm/driver/mysql/MysqlDriver.js';
import type { PostgresDriver } from 'typeorm/driver/postgres/PostgresDriver.js';
import { unsupportedVersion } from '../../id/unsupported.js';
import type { LeaseStore } from '../../lease/store.js';
import { mysqlStoreWith } from '../../stores/mysql/store.js';
import { postgresStoreWith } from '../../stores/postgres/store.js';
import { isPostgres } from '../dialect.js';

/** A store that connects as the DataSource does, but with connections of its own. */
export function storeOf(dataSource: DataSource): LeaseStore {
  return isPostgres(dataSource)
    ? postgresStoreOf(dataSource.driver as PostgresDriver)
    : mysqlStoreOf(dataSource.driver as MysqlDriver);
}

function postgresStoreOf(driver: PostgresDriver): LeaseStore {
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

/** TypeORM builds the options, so that a URL and `extra` mean the same as they do for the app. */
function mysqlStoreOf(driver: MysqlDriver): LeaseStore {
  const { options } = driver;
  if (!driver['createConnectionOptions']) throw unsupportedVersion('TypeORM', 'the MySQL driver');
  const config = driver['createConnectionOptions'](options, options.replication?.master ?? options);
  return mysqlStoreWith(driver.mysql, config as object);
}
