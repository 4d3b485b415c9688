import { randomUUID } from 'node:crypto';
import type { LeaseStore, StoreConnection } from '../../lease/store.js';
import { entriesOf } from '../entries.js';
import { CONNECT_TIMEOUT_MS, notServedInTime, notSetUp, readOnly } from '../sql-store.js';
import { explain } from './errors.js';
import { type MysqlDriver, type MysqlError, MysqlSession, type Result } from './session.js';
import * as sql from './statements.js';

const RECORD_CHANGED = 1020;
const DUPLICATE_KEY = 1062;
const NO_SUCH_TABLE = 1146;
const DEADLOCK = 1213;
const TABLE_CHANGED = 1412;
const ROLLED_BACK_BY_GROUP = 3101;

/**
 * The errors that mean that another write came first. Galera reports a write on another member as a
 * deadlock.
 */
const CONFLICTS = [DUPLICATE_KEY, DEADLOCK, RECORD_CHANGED, TABLE_CHANGED, ROLLED_BACK_BY_GROUP];

/** A commit that has taken this long is stuck. The server counts whole seconds. */
const STUCK_SECONDS = 2;

/** Takes the driver as an argument, so that the Nest module can use the one that TypeORM loaded. */
export function mysqlStoreWith(
  driver: MysqlDriver,
  config: { connectTimeout?: number },
): LeaseStore {
  const connectTimeout = config.connectTimeout || CONNECT_TIMEOUT_MS;
  return {
    name: 'MySQL',
    connectTimeoutMs: connectTimeout,
    connect: () => connectTo(new MysqlSession(driver, { ...config, connectTimeout })),
    howToReset: (namespace) => `run DELETE FROM ${sql.TABLE} WHERE namespace = '${namespace}'`,
  };
}

function connectTo(session: MysqlSession): StoreConnection {
  let commitsFlow = false;

  const transact = (statements: string[], expected: number[] = []): Promise<Result[] | undefined> =>
    replyTo(session.transact(statements), expected);

  /**
   * Refuses to write to a replica, which would log even a write that changes no row, and so diverge
   * from its primary.
   */
  async function assertWritable(): Promise<void> {
    await assertCommitsFlow();
    const results = await transact([`SELECT ${sql.IS_WRITABLE} AS writable`]);
    if (rowsOf(results?.[0])[0].writable !== '1') throw readOnly();
  }

  /**
   * A commit that waits for a semi-synchronous replica keeps its server thread after we hang up. So
   * a new connection writes nothing while such a commit is stuck. Otherwise each retry would use up
   * another connection.
   */
  async function assertCommitsFlow(): Promise<void> {
    if (commitsFlow) return;
    const results = await transact(['SHOW PROCESSLIST']);
    const stuck = rowsOf(results?.[0]).find(
      ({ Info, Time }) => Info === sql.COMMIT && Number(Time) >= STUCK_SECONDS,
    );
    if (stuck) throw notServedInTime('MySQL', `a commit is stuck: ${stuck.State}`, sql.TABLE);
    commitsFlow = true;
  }

  return {
    ready: () => replyTo(session.ready(), []),
    async read(namespace, keys) {
      const results = await transact(sql.readStatements(namespace, keys), [NO_SUCH_TABLE]);
      const rows = rowsOf(results?.[0]);
      const records = rows.filter(({ name }) => name !== sql.ORIGIN);
      if (records.length === rows.length) return notSetUp();
      const [{ now, mark }] = rowsOf(results?.[1]);
      const entries = entriesOf(records.map(({ name, record }) => [name, record]));
      return { entries, now: Number(now), mark };
    },
    async compareAndSet(write) {
      await assertWritable();
      const results = await transact(sql.writeStatements(write), [NO_SUCH_TABLE, ...CONFLICTS]);
      return (results?.at(-1) as { affectedRows: number } | undefined)?.affectedRows === 1;
    },
    // The table is created only if it is missing, since even IF NOT EXISTS needs the CREATE right.
    async setUp(namespace) {
      await assertWritable();
      const addOrigin = (): Promise<unknown> =>
        transact([sql.originStatement(namespace, randomUUID())], [NO_SUCH_TABLE, ...CONFLICTS]);
      if (await addOrigin()) return;
      await replyTo(session.run([sql.MYSQL_TABLE_SQL]), CONFLICTS);
      await addOrigin();
    },
    close: async () => session.close(),
  };
}

/** Gives undefined if the server answers with one of the `expected` error numbers. */
function replyTo<Reply>(request: Promise<Reply>, expected: number[]): Promise<Reply | undefined> {
  return request.catch((error: MysqlError) => {
    if (expected.includes(error.errno ?? 0)) return undefined;
    throw explain(error) ?? error;
  });
}

function rowsOf(result: Result | undefined): Record<string, string>[] {
  return Array.isArray(result) ? result : [];
}
