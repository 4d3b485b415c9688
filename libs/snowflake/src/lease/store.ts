/** Where leases are kept. Generators that are given the same object share one connection. */
export interface LeaseStore {
  /** Names the store in messages. It must hold no credentials. */
  readonly name: string;
  /** Called on first use, and again after a request has failed. */
  connect(): StoreConnection;
  /** How to delete a namespace's records, in words that follow "stop every generator and". */
  howToReset(namespace: string): string;
  /** Only on a store that shares its host with every holder. */
  readonly local?: LocalAccess;
}

export interface StoreConnection {
  /** Reads one record of the namespace, or all of them when `key` is left out. */
  read(namespace: string, key?: string): Promise<Snapshot>;
  /** Writes durably if the record is still at `version`, or still absent for `undefined`. */
  compareAndSet(write: Write): Promise<boolean>;
  close(): Promise<void>;
}

export interface Snapshot {
  entries: Map<string, Entry>;
  /** The store's clock in Unix ms, if it has one. */
  now?: number;
}

export interface Entry {
  /** JSON text. */
  value: string;
  /** The whole record as read, or a mark that never repeats for this key. */
  version: string;
}

export interface Write {
  namespace: string;
  key: string;
  version: string | undefined;
  value: string;
}

/** What lets a holder reserve little, extend without yielding, and stay the holder while it lives. */
export interface LocalAccess {
  readSync(namespace: string, key: string): Entry | undefined;
  compareAndSetSync(write: Write): boolean;
  /** Makes `isAlive(holder)` true until the process ends or the result is called. */
  announce(holder: string): Promise<() => void>;
  isAlive(holder: string): Promise<boolean>;
}
