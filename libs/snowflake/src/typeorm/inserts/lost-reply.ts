import type { DataSource } from 'typeorm';
import { isMysql, isPostgres } from '../dialect.js';

interface DriverError {
  /** `pg` sets these two on an error that the server sent. */
  severity?: string;
  code?: string;
  /** MySQL's drivers set these two on an error that the server sent. */
  sqlState?: string;
  errno?: number;
}

/** SQLSTATEs for a broken connection and a server that stops. Both can come after a commit. */
const CONNECTION_ENDED = /^(08|57P)/;
/** MariaDB's "Connection was killed". It shares its SQLSTATE with a cancelled statement. */
const CONNECTION_KILLED = 1927;

/**
 * Whether a failed statement may still have taken effect, because the database never refused it.
 */
export function replyWasLost(error: unknown, dataSource: DataSource): boolean {
  const { driverError } = Object(error) as { driverError?: DriverError };
  if (!driverError) return false;
  const { severity, code = '', sqlState, errno } = driverError;
  if (isPostgres(dataSource)) return !severity || CONNECTION_ENDED.test(code);
  if (!isMysql(dataSource)) return false;
  return !sqlState || CONNECTION_ENDED.test(sqlState) || errno === CONNECTION_KILLED;
}
