// The public interface of a store. docs/own-store.md says what each part must promise.

/** Where leases are kept. Generators that are given the same object share one connection. */
export interface LeaseStore {
  /** Names the store in messages. It must hold no credentials. */
  readonly name: string;
  /** How long the first `ready()` may take. Default: 3,000, as for a request. */
  readonly connectTimeoutMs?: number;
  /** How long a read of a whole namespace may take. Default: 3,000, as for any request. */
  readonly readAllTimeoutMs?: number;
  /** Called on first use, and again after a request has failed. It returns at once. */
  connect(): StoreConnection;
  /** How to delete a namespace's records, in words that follow "stop every generator and". */
  howToReset?(namespace: string): string;
}

/**
 * A connection gets one request at a time. After a time-out or an error, it is closed and replaced.
 * The exception is a `SnowflakeError`, which means that the server answered and the connection
 * still works.
 */
export interface StoreConnection {
  /** Connects if necessary. It is awaited before each request, and has its own time limit. */
  ready?(): Promise<void>;
  /** Reads these records of the namespace, or all of them when `keys` is left out. */
  read(namespace: string, keys?: string[]): Promise<StoreSnapshot>;
  /** Writes if the record's version and the store's mark are still as they were read. */
  compareAndSet(write: StoreWrite): Promise<boolean>;
  /** Creates the place for the records, such as a table, after a read has said `needsSetUp`. */
  setUp?(namespace: string): Promise<void>;
  /** Hangs up, even if a request is under way. */
  close(): Promise<void>;
}

export interface StoreSnapshot {
  /** The records that exist, by key. */
  entries: Map<string, StoreEntry>;
  /** The store's clock in Unix ms, if it has one. */
  now?: number;
  /**
   * Text that changes whenever the store may have lost writes, and as seldom as possible otherwise.
   * A store that cannot detect lost writes leaves it out.
   */
  mark?: string;
  /** The place for the records, such as a table, does not exist. */
  needsSetUp?: boolean;
}

export interface StoreEntry {
  /** JSON text. */
  value: string;
  /** The whole record as read, or other text that never repeats for this key. */
  version: string;
  /** @internal Whether the holder's process still runs. Only the local store can see that. */
  holderLives?: boolean;
}

export interface StoreWrite {
  namespace: string;
  key: string;
  /** Undefined if the record must still be absent. */
  version: string | undefined;
  /** The mark from the read that this write is based on. */
  mark?: string;
  value: string;
}
