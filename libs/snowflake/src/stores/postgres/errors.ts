import type pg from 'pg';
import { SnowflakeError } from '../../id/error.js';
import { lacksFeature, notServedInTime, OR_START_LAZY, readOnly } from '../sql-store.js';
import { PUBLISHED, SUBSCRIBED } from './statements.js';

const READ_ONLY_TRANSACTION = '25006';
const INSUFFICIENT_PRIVILEGE = '42501';
const LOCK_NOT_AVAILABLE = '55P03';
const NO_SUCH_UNIQUE_KEY = '42P10';
const QUERY_CANCELED = '57014';
/** An unsupported feature, unknown syntax, or an unknown column, setting or function. */
const NOT_UNDERSTOOD = ['0A000', '42601', '42703', '42704', '42883'];

/** Gives an error that names the cause, or undefined if we can add nothing to the server's own. */
export function explain({ code = '', message, routine }: pg.DatabaseError): Error | undefined {
  if (NOT_UNDERSTOOD.includes(code)) return lacksFeature('Postgres', message);
  switch (code) {
    case LOCK_NOT_AVAILABLE:
    case QUERY_CANCELED:
      return notServedInTime('Postgres', message, 'snowflake_id.leases');
    case READ_ONLY_TRANSACTION:
      return readOnly();
    case NO_SUCH_UNIQUE_KEY:
      return new SnowflakeError(
        'STORE_UNAVAILABLE',
        'The table snowflake_id.leases has no primary key. If a restore is under way, it adds one ' +
          'near its end.',
      );
    case INSUFFICIENT_PRIVILEGE:
      // A policy's refusal has the same code, and its text depends on the server's language.
      if (routine === 'ExecWithCheckOptions') return rowSecurity();
      return new SnowflakeError(
        'STORE_NOT_SET_UP',
        `This Postgres role may not create or use the lease table (${message}). ${OR_START_LAZY} ` +
          'Otherwise have an administrator run the output of `snowflake-id sql`, then: GRANT USAGE ' +
          'ON SCHEMA snowflake_id TO <role>; GRANT SELECT, INSERT, UPDATE ON snowflake_id.leases TO <role>;',
      );
    case PUBLISHED:
      return new SnowflakeError(
        'STORE_NOT_SET_UP',
        `The lease table was not made: the publication ${message} would include it, and a ` +
          'subscriber that lacks the table would stop. Run the output of `snowflake-id sql` on ' +
          'each subscriber first, and then on this database.',
      );
    case SUBSCRIBED:
      return new SnowflakeError(
        'STORE_NOT_SET_UP',
        `The subscription ${message} fills the lease table, and a write here could stop its ` +
          `replication. ${OR_START_LAZY} Otherwise give the publisher as the \`store\`, or, once ` +
          `this database has taken over, run: ALTER SUBSCRIPTION ${message} DISABLE;`,
      );
    default:
      return undefined;
  }
}

export function rowSecurity(): SnowflakeError {
  return new SnowflakeError(
    'STORE_NOT_SET_UP',
    'Row-level security keeps this Postgres role from the rows of the lease table. Have its owner ' +
      'run: CREATE POLICY leases ON snowflake_id.leases TO <role> USING (true);',
  );
}
