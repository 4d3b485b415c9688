import { promisify } from 'node:util';
import { QueryFailedError } from 'typeorm';

type Reply<T> = (error: Error | null, result: T) => void;

export interface Prepared {
  parameters: { columnType: number }[];
}

/** The part of a driver's connection that is used here. */
export interface MysqlConnection {
  format(sql: string, values: unknown): string;
  query(sql: string, reply: Reply<unknown>): unknown;
  /** The older package `mysql` has neither of these. */
  prepare?(sql: string, reply: Reply<Prepared & { close(): void }>): void;
  unprepare?(sql: string): unknown;
}

export interface Refusal extends Error {
  errno?: number;
  sqlState?: string;
}

/** The protocol's numbers for the integer types, and for `decimal`, which `SUM` gives. */
export const EXACT_TYPES = new Set([1, 2, 3, 8, 9, 246]);

/** A lock wait that timed out, a deadlock, and a statement that was cancelled. */
const ENDS_THE_STATEMENT = new Set([1205, 1213, 1317]);

/*
 * These questions go straight to the connection, so the app's logger and subscribers do not see
 * them. A refusal is returned and not thrown, because the app's own statement may still succeed.
 */

export function ask<Rows>(connection: MysqlConnection, sql: string): Promise<Rows | Refusal> {
  const reply = promisify(connection.query.bind(connection))(sql) as Promise<Rows>;
  return reply.catch((error: Refusal) => refusalOf(sql, error));
}

/** Prepares a statement, only to learn the types of its parameters. */
export async function describe(
  connection: MysqlConnection,
  sql: string,
): Promise<Prepared | Refusal> {
  if (!connection.prepare) return new Error('The package `mysql` cannot prepare a statement.');
  try {
    const statement = await promisify(connection.prepare.bind(connection))(sql);
    // Older releases of mysql2 keep each statement, and would give a closed one the next time.
    if (!connection.unprepare?.(sql)) statement.close();
    return statement;
  } catch (error) {
    return refusalOf(sql, error as Refusal);
  }
}

/** After a deadlock or a broken connection, the app's statement must not run as if all were well. */
function refusalOf(sql: string, error: Refusal): Refusal {
  if (error.sqlState && !ENDS_THE_STATEMENT.has(error.errno!)) return error;
  throw new QueryFailedError(sql, [], error);
}
