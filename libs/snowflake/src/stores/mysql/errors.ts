import { SnowflakeError } from '../../id/error.js';
import { lacksFeature, notServedInTime, OR_START_LAZY } from '../sql-store.js';
import type { MysqlError } from './session.js';
import { TABLE } from './statements.js';

const DATABASE_DENIED = 1044;
const NO_DATABASE_SELECTED = 1046;
const TABLE_DENIED = 1142;
const LOCK_WAIT_TIMEOUT = 1205;
/** Unknown syntax, an unknown setting, an unsupported feature, an unknown function (twice). */
const NOT_UNDERSTOOD = [1064, 1193, 1235, 1305, 1370];
/** Vitess gives this number to most errors, even temporary ones. */
const UNKNOWN_ERROR = 1105;

/** Gives an error that names the cause, or undefined if we can add nothing to the server's own. */
export function explain({ errno = 0, message }: MysqlError): Error | undefined {
  if (NOT_UNDERSTOOD.includes(errno)) return lacksFeature('MySQL', message);
  switch (errno) {
    case UNKNOWN_ERROR:
      return /syntax error|unsupported/i.test(message) ? lacksFeature('MySQL', message) : undefined;
    case LOCK_WAIT_TIMEOUT:
      return notServedInTime('MySQL', message, TABLE);
    case DATABASE_DENIED:
    case TABLE_DENIED:
      return new SnowflakeError(
        'STORE_NOT_SET_UP',
        `This MySQL user may not create or use the lease table (${message}). ${OR_START_LAZY} ` +
          "Otherwise have an administrator run the output of `snowflake-id sql --mysql` in the app's " +
          `database, then: GRANT SELECT, INSERT, UPDATE ON ${TABLE} TO <user>;`,
      );
    case NO_DATABASE_SELECTED:
      return new SnowflakeError(
        'STORE_NOT_SET_UP',
        'The MySQL connection names no database to keep the lease table in. Set `database`, or ' +
          'end the URL with its name.',
      );
    default:
      return undefined;
  }
}
