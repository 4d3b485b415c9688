import type { DataSource, Driver } from 'typeorm';
import { isMysql, isPostgres } from '../dialect.js';
import { checkHydration } from './hydration.js';
import { type MysqlConnection, parseMysqlJson } from './mysql-json.js';
import { parsePostgresJson, type PostgresClient, type PostgresDriver } from './postgres-json.js';

const adapted = new WeakSet<object>();

/**
 * Keeps IDs exact where they arrive outside a Snowflake column: in JSON, and in `number`
 * properties.
 */
export function readIdsExactly(dataSource: DataSource): void {
  const { driver } = dataSource;
  checkHydration(dataSource);
  if (isMysql(dataSource)) {
    onConnection(driver, (connection: MysqlConnection) => {
      if (isNew(connection)) parseMysqlJson(connection);
    });
  } else if (isPostgres(dataSource)) {
    onConnection(driver, ([client]: [PostgresClient]) => {
      if (isNew(client)) parsePostgresJson(client, driver as PostgresDriver);
    });
  }
}

/** The pools are open by now and may hold connections, so each is seen when it is taken out. */
function onConnection<Taken>(driver: Driver, listener: (taken: Taken) => void): void {
  for (const method of ['obtainMasterConnection', 'obtainSlaveConnection'] as const) {
    const obtain = driver[method].bind(driver);
    driver[method] = async () => {
      const taken = (await obtain()) as Taken;
      listener(taken);
      return taken;
    };
  }
}

function isNew(object: object): boolean {
  if (adapted.has(object)) return false;
  adapted.add(object);
  return true;
}
