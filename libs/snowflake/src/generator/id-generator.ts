import type { DecodedId, Layout } from '../id/layout.js';
import type { Instant } from '../id/time.js';
import type { SnowflakeEventName, SnowflakeListener } from '../lease/events.js';

export interface SnowflakeStatus {
  /**
   * `degraded` means that IDs are still issued, but the clock alarm is on or renewals fail. `idle`
   * means that a lazy generator holds no worker ID, which is healthy.
   */
  state: 'ready' | 'idle' | 'degraded' | 'unavailable' | 'closed';
  /** Why it is `degraded` or `unavailable`, or why an idle generator's claim is failing. */
  reason: string | undefined;
  datacenterId: number;
  /** Undefined while no worker ID is held. */
  workerId: number | undefined;
  /** How long IDs can be issued with no further write to the store. */
  reservationLeftMs: number;
  counters: { ids: number; sequenceWaits: number; rollbacks: number; failedRenewals: number };
}

/** What `createGenerator` returns and `SnowflakeService` offers. */
export interface IdGenerator {
  readonly layout: Layout;
  nextId(): bigint;
  /** The next ID as decimal text. */
  nextString(): string;
  nextIds(count: number): bigint[];
  /** Like `nextIds`, but waits for the clock or the lease without blocking the event loop. */
  nextIdsAsync(count: number): Promise<bigint[]>;
  decode(id: bigint | string): DecodedId;
  /** The lowest ID that any worker can make at this time. */
  minIdAt(time: Instant): bigint;
  /** The highest ID that any worker can make at this time. */
  maxIdAt(time: Instant): bigint;
  status(): SnowflakeStatus;
  /** Listens to one event, or to all with `'*'`. Returns a function that stops listening. */
  on(event: SnowflakeEventName | '*', listener: SnowflakeListener): () => void;
  /** Stops issuing and releases the worker ID. */
  close(): Promise<void>;
}
