import type { View } from './ledger.js';
import type { Holder } from './local-access.js';
import { leaseIn, type StoredLease } from './records.js';
import { isHeldBy, mayRenew, mustLeave } from './safeguards.js';

/** The right to issue IDs under one worker ID, after `foundUntil` and up to `reservedUntil`. */
export interface Grant {
  readonly workerId: number;
  /** The time up to which earlier holders had reserved this worker ID. */
  readonly foundUntil: number;
  /** The last reservation that the store acknowledged, or 0 if there has been none. */
  readonly reservedUntil: number;
}

/**
 * One hold on a worker ID, until its release. The object is made before the claim is written to the
 * store, so that it can recognise that write even if the reply is lost.
 */
export class Claim implements Grant {
  readonly foundUntil: number;
  reservedUntil = 0;
  readonly #foundVersion: string | undefined;
  /** The store's mark at the last acknowledged write, or else when the worker ID was chosen. */
  #mark: string | undefined;

  constructor(
    readonly workerId: number,
    readonly key: string,
    readonly holder: Holder,
    /** When to give this worker ID up for one in the part of the pool that is open by then. */
    public leaveAt: number,
    chosenIn: View,
  ) {
    this.foundUntil = this.recordIn(chosenIn)?.reservedUntil ?? 0;
    this.#foundVersion = chosenIn.entries.get(key)?.version;
    this.#mark = chosenIn.mark;
  }

  recordIn({ entries }: View): StoredLease | undefined {
    return leaseIn(this.key, entries.get(this.key));
  }

  /** Whether the record carries this claim's token. */
  isOnRecord(view: View): boolean {
    const record = this.recordIn(view);
    return record !== undefined && isHeldBy(record, this.holder.name);
  }

  /**
   * Whether the record is missing, or reserves less than the store acknowledged to us. Other
   * holders never lower that value, so the store must have lost a write.
   */
  hasGoneBack(view: View): boolean {
    return (this.recordIn(view)?.reservedUntil ?? 0) < this.reservedUntil;
  }

  /** Whether it is safe to write the record and go on with this worker ID. */
  stands(view: View): boolean {
    const markChanged = view.mark !== this.#mark;
    if (this.reservedUntil === 0) {
      const untouched = view.entries.get(this.key)?.version === this.#foundVersion;
      const choiceIsStale = markChanged || mustLeave(this.leaveAt, view.storeNow);
      return !choiceIsStale && (untouched || this.isOnRecord(view));
    }
    const ranOut = Math.max(view.hostNow, view.storeNow) > this.reservedUntil;
    if (this.isOnRecord(view)) return mayRenew(ranOut, markChanged);
    return this.hasGoneBack(view) && mayRenew(ranOut, true);
  }

  acknowledge(reservedUntil: number, { mark }: View): void {
    this.reservedUntil = reservedUntil;
    this.#mark = mark;
  }
}
