import { SnowflakeError } from '../id/error.js';
import type { Host } from './host.js';
import type { LeaseStore, Snapshot, StoreConnection, Write } from './store.js';

/** Short enough that a hung request and its retry fit in what a 45 s outage leaves of a lease. */
export const REQUEST_TIMEOUT_MS = 3000;

interface SharedConnection {
  users: Set<StoreClient>;
  current?: StoreConnection;
}

const sharedConnections = new WeakMap<LeaseStore, SharedConnection>();

/** One user's access to a store: no request hangs, and a failed connection is not used again. */
export class StoreClient {
  readonly #store: LeaseStore;
  readonly #host: Host;
  readonly #shared: SharedConnection;

  constructor(store: LeaseStore, host: Host) {
    this.#store = store;
    this.#host = host;
    this.#shared = sharedConnections.get(store) ?? { users: new Set() };
    sharedConnections.set(store, this.#shared);
  }

  read(namespace: string, key?: string): Promise<Snapshot> {
    return this.#request((connection) => connection.read(namespace, key));
  }

  compareAndSet(write: Write): Promise<boolean> {
    return this.#request((connection) => connection.compareAndSet(write));
  }

  /** Disconnects if no other generator uses the store. */
  async close(): Promise<void> {
    const { users, current } = this.#shared;
    users.delete(this);
    if (users.size === 0) await this.#inTime(this.#discard(current)).catch(() => {});
  }

  async #request<T>(send: (connection: StoreConnection) => Promise<T>): Promise<T> {
    this.#shared.users.add(this);
    let connection: StoreConnection | undefined;
    try {
      connection = this.#shared.current ??= this.#store.connect();
      return await this.#inTime(send(connection));
    } catch (error) {
      void this.#discard(connection);
      throw storeError(this.#store, error);
    }
  }

  async #discard(connection: StoreConnection | undefined): Promise<void> {
    if (!connection || connection !== this.#shared.current) return;
    this.#shared.current = undefined;
    await connection.close().catch(() => {});
  }

  #inTime<T>(work: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const cancel = this.#host.schedule(REQUEST_TIMEOUT_MS, () =>
        reject(new Error(`no answer within ${REQUEST_TIMEOUT_MS} ms`)),
      );
      work.then(resolve, reject).finally(cancel);
    });
  }
}

/** Keeps only the text of a client's error: the object itself can carry credentials. */
export function storeError(store: LeaseStore, error: unknown): SnowflakeError {
  if (error instanceof SnowflakeError) return error;
  const { message, code } = error as { message?: string; code?: string };
  const cause = (message || code || String(error)).replace(/\/\/\S*@/g, '//***@');
  return new SnowflakeError(
    'STORE_UNAVAILABLE',
    `A request to the ${store.name} lease store failed (${cause}). Check that it is up, and its ` +
      'address and permissions.',
  );
}
