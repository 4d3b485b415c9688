import mysql, { type ConnectionOptions } from 'mysql2';
import { invalidOption } from './id/error.js';
import type { LeaseStore } from './lease/store.js';
import { mysqlStoreWith } from './stores/mysql/store.js';

/**
 * A store that keeps leases in the table `snowflake_id_leases`, on MySQL or MariaDB. Takes the
 * options of a `mysql2` connection.
 *
 * @example
 * const store = mysqlStore({ uri: process.env.DATABASE_URL });
 */
export function mysqlStore(config: ConnectionOptions): LeaseStore {
  // The message leaves out the URL, which may hold a password.
  if (config?.uri ? !namesDatabase(config.uri, config.database) : !config?.database) {
    throw invalidOption(
      'The MySQL store needs a database: a `uri` such as mysql://user:password@host:3306/database, ' +
        'or `database` beside `host`. If that comes from an environment variable, check that it is set.',
    );
  }
  return mysqlStoreWith(mysql, config);
}

function namesDatabase(uri: string, database: string | undefined): boolean {
  return URL.canParse(uri) && Boolean(database || new URL(uri).pathname.slice(1));
}
