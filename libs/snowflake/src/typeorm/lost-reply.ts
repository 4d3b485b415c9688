import type { DataSource } from 'typeorm';

interface DriverError {
  /** Set by `pg` on what the server said. */
  severity?: string;
  code?: string;
  /** Set by MySQL's drivers when the connection is gone. */
  fatal?: boolean;
}

/** SQLSTATEs for a broken connection and for a server that stops. Either can follow the commit. */
const CONNECTION_ENDED = /^(08|57P)/;

/** Whether a statement failed with no refusal from the database, and so may have taken effect. */
export function replyWasLost(error: unknown, dataSource: DataSource): boolean {
  const { driverError } = Object(error) as { driverError?: DriverError };
  if (!driverError) return false;
  if (dataSource.options.type !== 'postgres') return driverError.fatal === true;
  return !driverError.severity || CONNECTION_ENDED.test(driverError.code ?? '');
}
