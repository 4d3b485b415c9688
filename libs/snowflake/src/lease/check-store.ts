// A user can write a store, even in plain JavaScript. These checks tell them which part of it does
// not fit the interface.
import { invalidOption, type SnowflakeError } from '../id/error.js';
import type { LeaseStore, StoreConnection, StoreSnapshot } from './store.js';

/** The error does not quote the value, which may be a URL with a password. */
export function checkStore(store: LeaseStore): void {
  if (typeof store?.connect === 'function' && typeof store.name === 'string') return;
  throw invalidOption(
    'store must be what postgresStore, mysqlStore, etcdStore, zookeeperStore or localStore ' +
      'returns, or an object of your own with a `name` and a `connect()`: see docs/own-store.md.',
  );
}

export function checkConnection(store: LeaseStore, connection: StoreConnection): StoreConnection {
  if (connection instanceof Promise) {
    connection.catch(() => {});
    throw misfit(store, 'connect() must not be async. Wait for the server in ready()');
  }
  const methods = ['read', 'compareAndSet', 'close'] as const;
  const missing = methods.find((name) => typeof connection?.[name] !== 'function');
  if (missing) throw misfit(store, `connect() must return an object with a method ${missing}()`);
  return connection;
}

export function checkSnapshot(store: LeaseStore, snapshot: StoreSnapshot): StoreSnapshot {
  const { entries, now, mark } = snapshot ?? {};
  if (typeof entries?.get !== 'function') {
    throw misfit(store, 'read() must give { entries }, where entries is a Map');
  }
  for (const entry of entries.values()) {
    if (typeof entry?.value === 'string' && typeof entry.version === 'string') continue;
    throw misfit(store, 'each entry of read() must have a `value` and a `version`, both strings');
  }
  if (now !== undefined && !Number.isSafeInteger(now)) {
    throw misfit(store, 'the `now` of read() must be a whole number of Unix ms');
  }
  if (mark !== undefined && typeof mark !== 'string') {
    throw misfit(store, 'the `mark` of read() must be a string');
  }
  return snapshot;
}

/** Demands a boolean. A client's raw reply, such as "0" or an object, would look like success. */
export function checkOutcome(store: LeaseStore, written: boolean): boolean {
  if (typeof written === 'boolean') return written;
  throw misfit(store, 'compareAndSet() must give true or false');
}

export function misfit({ name }: LeaseStore, rule: string): SnowflakeError {
  return invalidOption(
    `The ${name} store does not fit the interface: ${rule}. See docs/own-store.md.`,
  );
}
