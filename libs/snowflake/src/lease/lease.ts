import { anyWorkerId, freeWorkerId, HOME, type OpenPart, openPart, PARTS } from './choose.js';
import { Claim, type Grant } from './claim.js';
import { Ledger, untilSettled, type View } from './ledger.js';
import type { Holder } from './local-access.js';
import { leaseKey, type LeaseRecord } from './records.js';
import { mustLeave, newHolder, raisedUntil, releasedUntil } from './safeguards.js';
import { leasable, type LeaseContext, type LeaseSettings, MAX_SKEW_MS } from './settings.js';
import { StoreClient } from './store-client.js';
import type { StoreWrite } from './store.js';

/** A holder that found no free worker ID to move to from its spare tries again after this long. */
const LOOK_AGAIN_MS = 600_000;

/**
 * Claims, renews and releases a worker ID. Time is always reserved in the store before IDs use it.
 * Every write follows a fresh read, so if the reply to a write is lost, the next read shows whether
 * the write happened.
 */
export class Lease {
  /** Whether the keeper must renew it ahead of time. */
  readonly needsRenewals: boolean = true;

  readonly client: StoreClient;
  /** The claim that IDs are issued under. */
  protected held: Claim | undefined;
  /** A claim that the store has yet to acknowledge. Once it does, this replaces `held`. */
  #pending: Claim | undefined;
  #hasHeld = false;
  #crowdingReported = false;
  readonly #ledger: Ledger;

  constructor(
    readonly settings: LeaseSettings,
    protected readonly context: LeaseContext,
  ) {
    this.client = new StoreClient(settings.store, context.host);
    this.#ledger = new Ledger(settings, context, this.client);
  }

  get grant(): Grant | undefined {
    return this.held;
  }

  /** Renews the reservation, or claims a worker ID if none is held. */
  reserve(): Promise<void> {
    return untilSettled(async () => {
      const claim = this.#pending ?? this.held ?? (await this.#choose());
      const view = await this.#read(claim.key);
      if (!claim.stands(view)) await this.#giveUp(claim, view);
      else if (mustLeave(claim.leaveAt, view.storeNow)) await this.#planMove(claim);
      else return this.#extend(claim, view);
      return false;
    });
  }

  /** Renews synchronously. Only a lease on the local store can do that. */
  reserveSync(): void {}

  /** Gives back the unused time and disconnects. The caller must have stopped issuing. */
  async release(): Promise<void> {
    const claims = [this.held, this.#pending].filter((claim) => claim !== undefined);
    this.#setAside(undefined);
    try {
      for (const claim of claims) await this.#release(claim);
    } finally {
      for (const claim of claims) claim.holder.retract();
      await this.client.close();
    }
  }

  /**
   * Disconnects without releasing the worker ID. The next `reserve()` resumes the claim if that is
   * still safe, and otherwise makes a new one.
   */
  suspend(): Promise<void> {
    this.#setAside(this.held ?? this.#pending);
    return this.client.close();
  }

  protected async createHolder(token: string): Promise<Holder> {
    return { name: token, retract() {} };
  }

  protected describe(workerId: number): string {
    return `Leased worker ID ${workerId} from the ${this.settings.store.name} store.`;
  }

  /** The write that claims or renews, and the time that it reserves. */
  protected reservation(claim: Claim, view: View): { write: StoreWrite; until: number } {
    const hostNow = Math.max(view.hostNow, this.context.lastUsed());
    // Use the store's time if it is later, so that a host with a slow clock does not look expired.
    // But limit it, so that a leap of the store's clock cannot reserve the worker ID far into the
    // future.
    const now = Math.max(hostNow, Math.min(view.storeNow, hostNow + MAX_SKEW_MS));
    const stored = Math.max(claim.recordIn(view)?.reservedUntil ?? 0, claim.reservedUntil);
    const until = raisedUntil(stored, now + this.settings.leaseMs);
    const record = this.#record(claim.holder.name, until);
    return { write: this.#ledger.replacing(view, claim.key, record), until };
  }

  protected acknowledge(claim: Claim, view: View, until: number): void {
    if (claim.hasGoneBack(view)) {
      this.context.emit(
        'storeLostWrites',
        `The store had lost writes to the lease on worker ID ${claim.workerId}, as in a failover ` +
          'or a restore. The record is written again.',
      );
    }
    claim.acknowledge(until, view);
  }

  #hold(claim: Claim | undefined): void {
    this.context.stopIssuing();
    this.held = claim;
  }

  /** Stops issuing, as before start-up. The next `reserve()` tries the `pending` claim first. */
  #setAside(pending: Claim | undefined): void {
    this.#hold(undefined);
    this.#pending = pending;
    this.#hasHeld = false;
  }

  async #choose(): Promise<Claim> {
    const { settings, context } = this;
    const view = await this.#withLocalRecord(await this.#read());
    const open = openPart(settings, view);
    const free = open && freeWorkerId(settings, context.host, view, open.part);
    const workerId = free ?? anyWorkerId(settings, context.host, view);
    if (open && free === undefined) this.#reportCrowding();
    return this.#begin(workerId, open, view);
  }

  /**
   * If a fixed worker ID has no record in this store, copies its record from the local store. New
   * IDs then start above those that were issued there.
   */
  async #withLocalRecord(view: View): Promise<View> {
    const { datacenterId, pool, localRecord } = this.settings;
    const key = leaseKey(datacenterId, pool[0]);
    const record = view.entries.has(key) ? undefined : localRecord?.(key);
    if (record === undefined) return view;
    await this.#ledger.replace(view, key, record);
    return this.#read();
  }

  /**
   * Begins a claim in the part of the pool that is open now. If that part is full, the present
   * claim stays.
   */
  async #planMove(claim: Claim): Promise<void> {
    const { settings, context } = this;
    const view = await this.#read();
    const open = openPart(settings, view);
    if (open && claim.workerId % PARTS !== open.part) {
      const free = freeWorkerId(settings, context.host, view, open.part);
      if (free !== undefined) {
        await this.#begin(free, open, view);
        return;
      }
      this.#reportCrowding();
    }
    claim.leaveAt = timeToLeave(claim.workerId, open, view);
  }

  async #begin(workerId: number, open: OpenPart | undefined, view: View): Promise<Claim> {
    const key = leaseKey(this.settings.datacenterId, workerId);
    const holder = await this.createHolder(newHolder(this.context.host));
    const leaveAt = timeToLeave(workerId, open, view);
    return (this.#pending = new Claim(workerId, key, holder, leaveAt, view));
  }

  async #extend(claim: Claim, view: View): Promise<boolean> {
    const { write, until } = this.reservation(claim, view);
    if (!(await this.client.compareAndSet(write))) return false;
    this.acknowledge(claim, view, until);
    if (claim !== this.#pending) return true;

    const previous = this.held;
    this.#hold(claim);
    this.#pending = undefined;
    this.#hasHeld = true;
    this.context.emit('leaseAcquired', this.describe(claim.workerId));
    // If this release fails, the new lease is still valid, and the old one expires by itself.
    if (previous) await this.#release(previous).catch(() => {});
    return true;
  }

  async #giveUp(claim: Claim, view: View): Promise<void> {
    const wasHeld = claim === this.held;
    if (wasHeld) this.#hold(undefined);
    else this.#pending = undefined;
    claim.holder.retract();
    if (claim.isOnRecord(view)) return this.#release(claim);
    if (!wasHeld) return;
    const cause = claim.hasGoneBack(view)
      ? 'ran out, and the store has lost its record'
      : 'was taken by another process';
    this.context.emit(
      'leaseLost',
      `The lease on worker ID ${claim.workerId} ${cause}. Claiming again.`,
    );
  }

  /** Retries, because a renewal that timed out can still arrive between the read and the write. */
  #release(claim: Claim): Promise<void> {
    return untilSettled(async () => {
      const view = await this.#ledger.read(claim.key);
      if (!claim.isOnRecord(view) && (view.needsSetUp || !claim.stands(view))) return true;
      const until = releasedUntil(claim.foundUntil, this.context.lastUsed());
      if (!(await this.#ledger.replace(view, claim.key, this.#record(null, until)))) return false;
      this.context.emit('leaseReleased', `Released worker ID ${claim.workerId}.`);
      return true;
    });
  }

  #read(key?: string): Promise<View> {
    const reservedUntil = this.#hasHeld ? (this.held?.reservedUntil ?? 0) : undefined;
    return this.#ledger.readPrepared(key, reservedUntil);
  }

  #record(holder: string | null, reservedUntil: number): string {
    const { name, pid } = this.context.host;
    return JSON.stringify({ holder, reservedUntil, host: name, pid } satisfies LeaseRecord);
  }

  #reportCrowding(): void {
    if (this.#crowdingReported) return;
    this.#crowdingReported = true;
    const [min, max] = leasable(this.settings);
    this.context.emit(
      'poolCrowded',
      `About a third of the worker IDs from ${min} to ${max} are in use, so none can be kept ` +
        'spare. IDs stay unique unless the store loses writes, as in a failover or a restore. ' +
        'Allow three worker IDs for each process.',
    );
  }
}

/**
 * When to leave this worker ID. One in the home part is never left. A spare is left when the open
 * spares close, or after `LOOK_AGAIN_MS` if that comes first.
 */
function timeToLeave(workerId: number, open: OpenPart | undefined, view: View): number {
  if (!open || workerId % PARTS === HOME) return Infinity;
  return Math.min(open.until, view.storeNow + LOOK_AGAIN_MS);
}
