// Each request is one transaction in one message. So a process that pauses holds no lock, and a
// proxy that sends plain reads to replicas sends these to the primary.
import type { StoreWrite } from '../../lease/store.js';

/** The table is in the app's own database, since many MySQL users have access to no other. */
export const TABLE = 'snowflake_id_leases';

/** The columns are binary, because MySQL's usual collations take "a" and "A" for the same text. */
export const MYSQL_TABLE_SQL = `CREATE TABLE IF NOT EXISTS ${TABLE} (
  namespace varbinary(100) NOT NULL,
  name varbinary(100) NOT NULL,
  record varbinary(4000) NOT NULL,
  writes bigint NOT NULL DEFAULT 1,
  PRIMARY KEY (namespace, name)
) ENGINE = InnoDB`;

/**
 * The name of a row that exists once a namespace is set up. It holds a random token, which is part
 * of the mark. The name sorts last, so a dump loads this row last, and a namespace is not used
 * until all of its rows are back.
 */
export const ORIGIN = '~origin';

/** Makes the server keep the connection between renewals, whatever its own `wait_timeout`. */
const STAY_CONNECTED = 'SET SESSION wait_timeout = 600';

export const SESSION_SETTINGS = [
  // The server must give up on a lock before we do, or each retry would leave a thread waiting.
  `SET SESSION lock_wait_timeout = 1, innodb_lock_wait_timeout = 1, time_zone = '+00:00',
     sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'`,
  // With `binlog_format = STATEMENT`, the server allows no lower level.
  'SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ',
  STAY_CONNECTED,
];

/** The comment tells our commits from the app's in the server's list of threads. */
export const COMMIT = 'COMMIT /* snowflake-id */ AND NO CHAIN NO RELEASE';
export const ROLL_BACK = ['ROLLBACK AND NO CHAIN NO RELEASE', STAY_CONNECTED];

/**
 * We check `read_only` ourselves, since the server lets an administrator write despite it. Aurora's
 * readers set `innodb_read_only` instead.
 */
export const IS_WRITABLE = ['read_only', 'innodb_read_only']
  .map((setting) => `CONCAT(@@global.${setting}) IN ('0', 'OFF')`)
  .join(' AND ');

/**
 * Wraps statements in a transaction. An error leaves the transaction open, so it sets a short
 * `wait_timeout`: if we then fall silent, the server soon hangs up and rolls back.
 */
export function transaction(statements: string[]): string[] {
  const hangUpSoon = 'SET SESSION wait_timeout = 5';
  return ['START TRANSACTION', hangUpSoon, ...statements, STAY_CONNECTED, COMMIT];
}

export function readStatements(namespace: string, keys: string[] | undefined): string[] {
  const ofKeys = keys ? `AND name IN (${[ORIGIN, ...keys].map(literal).join(', ')})` : '';
  return [
    `SELECT name, record FROM ${TABLE} WHERE namespace = ${literal(namespace)} ${ofKeys}`,
    `SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) DIV 1000 AS now,
       ${markOf(namespace)} AS mark`,
  ];
}

/**
 * The mark is checked in a statement of its own, whose result goes into a variable that is
 * replicated with the write. A replica has another mark, so it must not repeat the check. The lock
 * on the origin row keeps the mark unchanged until the commit.
 */
export function writeStatements(write: StoreWrite): string[] {
  const { namespace, key, version, value, mark = '' } = write;
  return [
    `SELECT 1 FROM ${TABLE} WHERE ${rowOf(namespace, ORIGIN)} LOCK IN SHARE MODE`,
    `SET @snowflake_id_may_write = ${IS_WRITABLE} AND ${markOf(namespace)} = ${literal(mark)}`,
    version === undefined
      ? `INSERT INTO ${TABLE} (namespace, name, record)
         SELECT ${[namespace, key, value].map(literal).join(', ')}
         FROM DUAL WHERE @snowflake_id_may_write`
      : // `writes + 1` makes the row change, since some connections count only changed rows.
        `UPDATE ${TABLE} SET record = ${literal(value)}, writes = writes + 1
         WHERE ${rowOf(namespace, key)} AND record = ${literal(version)}
           AND @snowflake_id_may_write`,
  ];
}

export function originStatement(namespace: string, token: string): string {
  const values = [namespace, ORIGIN, JSON.stringify(token)].map(literal).join(', ');
  return `INSERT IGNORE INTO ${TABLE} (namespace, name, record) VALUES (${values})`;
}

/**
 * SQL for the mark, which has these parts:
 * - The server's ID and host name, which change in a failover.
 * - The second in which the server started. UUID_SHORT() holds it above its low 24 bits, so it
 *   also changes every 16 million calls. The time less the uptime would vary by a second.
 * - The time at which the table was created, which a dump's restore, ALTER or OPTIMIZE changes.
 * - The origin row's token, which changes when the rows are deleted.
 */
function markOf(namespace: string): string {
  return `CONCAT_WS('-', @@global.server_id, @@hostname, UUID_SHORT() >> 24,
    (SELECT DATE_FORMAT(create_time, '%Y%m%dT%H%i%s') FROM information_schema.tables
     WHERE table_schema = DATABASE() AND table_name = '${TABLE}'),
    (SELECT record FROM ${TABLE} WHERE ${rowOf(namespace, ORIGIN)}))`;
}

function rowOf(namespace: string, key: string): string {
  return `namespace = ${literal(namespace)} AND name = ${literal(key)}`;
}

/** Hex reads the same in every character set and `sql_mode`. */
function literal(text: string): string {
  return `X'${Buffer.from(text).toString('hex')}'`;
}
