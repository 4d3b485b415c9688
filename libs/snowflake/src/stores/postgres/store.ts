import { randomInt } from 'node:crypto';
import type pg from 'pg';
import type { LeaseStore, StoreConnection } from '../../lease/store.js';
import { entriesOf } from '../entries.js';
import { CONNECT_TIMEOUT_MS, notSetUp } from '../sql-store.js';
import { explain, rowSecurity } from './errors.js';
import { type PostgresDriver, PostgresSession, type Result } from './session.js';
import { LANES, readStatements, setUpStatements, writeStatements } from './statements.js';

const UNDEFINED_TABLE = '42P01';
const UNDEFINED_SCHEMA = '3F000';
const UNIQUE_VIOLATION = '23505';

/** Takes the driver as an argument, so that the Nest module can use the one that TypeORM loaded. */
export function postgresStoreWith(driver: PostgresDriver, config: pg.PoolConfig): LeaseStore {
  const lane = randomInt(LANES);
  return {
    name: 'Postgres',
    connectTimeoutMs: config.connectionTimeoutMillis || CONNECT_TIMEOUT_MS,
    connect: () => connectTo(new PostgresSession(driver, config), lane),
    howToReset: (namespace) =>
      `run DELETE FROM snowflake_id.leases WHERE namespace = '${namespace}' (which also stops ` +
      'a snowflake_id.next_id() that lacks the highest worker ID)',
  };
}

function connectTo(session: PostgresSession, lane: number): StoreConnection {
  /** Gives undefined if the server answers with one of the `expected` error codes. */
  const run = (statements: string[], expected: string[]): Promise<Result | undefined> =>
    session.run(statements).catch((error: pg.DatabaseError) => {
      if (expected.includes(error.code ?? '')) return undefined;
      throw explain(error) ?? error;
    });
  const noTable = [UNDEFINED_TABLE, UNDEFINED_SCHEMA];

  return {
    ready: () => session.ready(),
    async read(namespace, keys) {
      const row = (await run(readStatements(namespace, keys), noTable))?.rows[0];
      if (!row) return notSetUp();
      if (row.hidden === 'true') throw rowSecurity();
      return { entries: entriesOf(JSON.parse(row.records)), now: Number(row.now), mark: row.mark };
    },
    async compareAndSet(write) {
      return (await run(writeStatements(write, lane), noTable))?.rowCount === 1;
    },
    async setUp() {
      await run(setUpStatements(lane), [UNIQUE_VIOLATION]);
    },
    close: async () => session.close(),
  };
}
