import type { LeaseStore, StoreEntry, StoreWrite } from './store.js';

/** @internal The local store runs on its holders' own host, so it offers more than other stores. */
export interface LocalStore extends LeaseStore {
  readonly local: LocalAccess;
}

/**
 * @internal Synchronous reads and writes let a holder reserve only a second at a time, inside a
 * call for an ID. Since the store can tell which holders are alive, an idle one keeps its worker
 * ID.
 */
export interface LocalAccess {
  readSync(namespace: string, key: string): StoreEntry | undefined;
  compareAndSetSync(write: StoreWrite): boolean;
  /**
   * Makes a holder from a random token. It counts as alive until the process ends or calls
   * `retract`.
   */
  announce(token: string): Promise<Holder>;
  /** The demo locks its data directory with this. */
  isAlive(holder: string): Promise<boolean>;
}

/** @internal */
export interface Holder {
  /** The `holder` of the lease record. */
  name: string;
  retract: () => void;
}

/** @internal A store of the user's own may have a property `local` that means something else. */
export function isLocal(store: LeaseStore): store is LocalStore {
  return typeof (store as Partial<LocalStore>).local?.compareAndSetSync === 'function';
}
