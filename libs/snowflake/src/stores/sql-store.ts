// What the stores on Postgres and MySQL have in common.
import { SnowflakeError } from '../id/error.js';
import type { StoreEntry, StoreSnapshot } from '../lease/store.js';

/** The default time limit for connecting. It is long enough for a sleeping server to wake. */
export const CONNECT_TIMEOUT_MS = 30_000;

/** A record's text serves as its version, since a counter would repeat after a restore. */
export function snapshotOf(
  records: [key: string, value: string][],
  { now, mark }: { now: string; mark: string },
): StoreSnapshot {
  const entries = new Map<string, StoreEntry>();
  for (const [key, value] of records) entries.set(key, { value, version: value });
  return { entries, now: Number(now), mark };
}

export function notSetUp(): StoreSnapshot {
  return { entries: new Map(), needsSetUp: true };
}

/** How to read the errors of one kind of server. */
export interface ServerErrors<Failure, Code> {
  codeOf(failure: Failure): Code;
  explain(failure: Failure): Error | undefined;
}

/** Gives the reply, or undefined if the server answers with one of the `expected` codes. */
export async function replyTo<Reply, Failure, Code>(
  request: Promise<Reply>,
  errors: ServerErrors<Failure, Code>,
  expected: Code[],
): Promise<Reply | undefined> {
  try {
    return await request;
  } catch (error) {
    if (expected.includes(errors.codeOf(error as Failure))) return undefined;
    throw errors.explain(error as Failure) ?? error;
  }
}

export function notServedInTime(server: string, cause: string, table: string): SnowflakeError {
  return new SnowflakeError(
    'STORE_UNAVAILABLE',
    `${server} could not serve the lease in time (${cause}). Look for a lock on ${table}, or a ` +
      'synchronous standby that is away.',
  );
}

export const OR_START_LAZY = 'An app that only reads can start with the option `lazy`.';

/** A plain `Error` ends the connection. After a failover, the next one may reach the new primary. */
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
