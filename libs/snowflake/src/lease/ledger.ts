import { SnowflakeError } from '../id/error.js';
import * as records from './records.js';
import { nextSpares } from './safeguards.js';
import type { LeaseContext, LeaseSettings } from './settings.js';
import type { StoreClient } from './store-client.js';
import type { StoreEntry, StoreWrite } from './store.js';

/** Each conflict means that another writer succeeded, so even 1,000 claims need few rounds. */
const MAX_ROUNDS = 100;

/** The records, the time and the mark, as one read of the store showed them. */
export interface View {
  entries: Map<string, StoreEntry>;
  hostNow: number;
  /** The store's time, or the host's if the store has no clock. */
  storeNow: number;
  mark: string | undefined;
}

/** Repeats a read and a compare-and-set until `round` says that it is done. */
export async function untilSettled(round: () => Promise<boolean>): Promise<void> {
  for (let count = 0; count < MAX_ROUNDS; count++) if (await round()) return;
  throw new SnowflakeError(
    'STORE_UNAVAILABLE',
    `The lease store refused ${MAX_ROUNDS} writes in a row. Check that it accepts writes.`,
  );
}

/**
 * Reads and writes the records of one namespace. It also maintains the two records that all
 * generators share: the layout and the mark.
 */
export class Ledger {
  #missingSince: number | undefined;

  constructor(
    private readonly settings: LeaseSettings,
    private readonly context: LeaseContext,
    private readonly client: StoreClient,
  ) {}

  /** Reads one lease record, or all, and changes nothing. */
  async read(key?: string): Promise<View & { needsSetUp?: boolean }> {
    const { clock } = this.context;
    const keys = key === undefined ? undefined : [records.LAYOUT_KEY, records.MARK_KEY, key];
    const rule = clock.askReferee();
    const { entries, now, mark, needsSetUp } = await this.client.read(
      this.settings.namespace,
      keys,
    );
    if (now !== undefined) rule(now);
    const hostNow = clock.now();
    return { entries, hostNow, storeNow: now ?? hostNow, mark, needsSetUp };
  }

  /**
   * Like `read`, but first creates the lease table, the layout record and the mark record as
   * needed. `reservedUntil` is undefined for a generator that has not held a worker ID yet.
   */
  async readPrepared(key: string | undefined, reservedUntil: number | undefined): Promise<View> {
    let view!: View;
    await untilSettled(async () => {
      const { needsSetUp } = (view = await this.read(key));
      if (needsSetUp) await this.#setUp(view, reservedUntil);
      else this.#missingSince = undefined;
      return !needsSetUp && (await this.#hasLayout(view)) && (await this.#hasMark(view));
    });
    return view;
  }

  /** Builds a write that succeeds only if the record and the mark are still as in this view. */
  replacing({ entries, mark }: View, key: string, value: string): StoreWrite {
    const { namespace } = this.settings;
    return { namespace, key, version: entries.get(key)?.version, mark, value };
  }

  /** Sends the write that `replacing` builds. Gives false if another write came first. */
  replace(view: View, key: string, value: string): Promise<boolean> {
    return this.client.compareAndSet(this.replacing(view, key, value));
  }

  /**
   * Creates the store's table. A generator that is already running does so as late as it can. The
   * table may be missing because a restore is about to bring it back, and that restore would fail
   * if the table were already there.
   */
  async #setUp({ hostNow }: View, reservedUntil: number | undefined): Promise<void> {
    const { leaseMs, namespace, store } = this.settings;
    const monotonic = this.context.host.monotonic();
    const missingMs = monotonic - (this.#missingSince ??= monotonic);
    const isLate = (until: number): boolean =>
      missingMs >= leaseMs / 6 && until - hostNow < leaseMs / 2;
    if (reservedUntil === undefined || isLate(reservedUntil)) return this.client.setUp(namespace);
    throw new SnowflakeError(
      'STORE_UNAVAILABLE',
      `The ${store.name} lease table is gone. It is made again shortly, unless a restore brings ` +
        'it back first.',
    );
  }

  async #hasLayout(view: View): Promise<boolean> {
    const entry = view.entries.get(records.LAYOUT_KEY);
    if (entry) {
      records.assertSameLayout(entry, this.settings);
      return true;
    }
    const layout = records.layoutRecord(this.settings.layout);
    await this.replace(view, records.LAYOUT_KEY, layout);
    return false;
  }

  async #hasMark(view: View): Promise<boolean> {
    const { mark, storeNow: since, entries } = view;
    const last = records.markIn(entries.get(records.MARK_KEY));
    if (mark === undefined || mark === last?.mark) return true;
    const record: records.MarkRecord = { mark, since, reserve: nextSpares(last) };
    await this.replace(view, records.MARK_KEY, JSON.stringify(record));
    return false;
  }
}
