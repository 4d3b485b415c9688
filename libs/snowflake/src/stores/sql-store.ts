// What the stores on Postgres and MySQL have in common.
import { SnowflakeError } from '../id/error.js';
import type { StoreSnapshot } from '../lease/store.js';

/** The default time limit for connecting. It is long enough for a sleeping server to wake. */
export const CONNECT_TIMEOUT_MS = 30_000;

export function notSetUp(): StoreSnapshot {
  return { entries: new Map(), needsSetUp: true };
}

export function notServedInTime(server: string, cause: string, table: string): SnowflakeError {
  return new SnowflakeError(
    'STORE_UNAVAILABLE',
    `${server} could not serve the lease in time (${cause}). Look for a lock on ${table}, or a ` +
      'synchronous standby that is away.',
  );
}

export const OR_START_LAZY = 'An app that only reads can start with the option `lazy`.';

/** A plain `Error` makes the generator reconnect, so after a failover it finds the new primary. */
export function readOnly(): Error {
  return new Error(
    `the server is read-only, as a replica is, and leases need the primary. ${OR_START_LAZY}`,
  );
}

export function lacksFeature(server: string, cause: string): SnowflakeError {
  return new SnowflakeError(
    'UNSUPPORTED',
    `The server lacks something that leases on ${server} need (${cause}). If it only speaks ` +
      `${server}'s protocol, keep the leases elsewhere with the option \`store\`.`,
  );
}
