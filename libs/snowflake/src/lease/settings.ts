import type { Layout } from '../id/layout.js';
import type { SnowflakeEventName } from './events.js';
import type { Host } from './host.js';
import type { LeaseStore } from './store.js';

/** The most by which the clocks of a host and its store may differ. */
export const MAX_SKEW_MS = 30_000;

/** Which worker IDs may be claimed, and in what layout. */
export interface PoolSettings {
  namespace: string;
  layout: Layout;
  datacenterId: number;
  /** The lowest and highest worker ID that the options allow. See also `leasable`. */
  pool: readonly [number, number];
}

/** The worker ID that is kept for the database's own `next_id()`. */
export function highestWorkerId({ workerBits }: Layout): number {
  return 2 ** workerBits - 1;
}

/** The pool without the layout's highest worker ID, unless the pool has no other. */
export function leasable({ pool: [min, max], layout }: PoolSettings): readonly [number, number] {
  return min < max && max === highestWorkerId(layout) ? [min, max - 1] : [min, max];
}

export interface LeaseSettings extends PoolSettings {
  store: LeaseStore;
  leaseMs: number;
  lazy: boolean;
  /**
   * Reads a record from this host's local store. It is set only for a fixed worker ID on another
   * store, which may have used the local store before.
   */
  localRecord?: (key: string) => string | undefined;
}

/** What the lease needs from its generator. */
export interface LeaseContext {
  host: Host;
  clock: {
    now(): number;
    /** The wall clock has leapt forward, and the store has not been asked about it yet. */
    readonly inDoubt: boolean;
    /** Call this before a read, and pass the store's time to the function that it returns. */
    askReferee(): (storeNow: number) => void;
  };
  /** The timestamp of the last ID. */
  lastUsed(): number;
  /** A count that grows with every call for an ID, even one that is refused. */
  demand(): number;
  /** The grant has changed or ended. No more IDs may be issued under the old one. */
  stopIssuing(): void;
  emit: (name: SnowflakeEventName, message: string) => void;
}
