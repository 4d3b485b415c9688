import { SnowflakeError } from '../id/error.js';
import { type Grant, Lease } from './lease.js';
import type { LeaseContext, LeaseSettings } from './settings.js';
import { REQUEST_TIMEOUT_MS, storeError } from './store-client.js';

const RENEWALS_PER_LEASE = 6;
const MAX_BEAT_MS = 500;
/** The least time between attempts that callers set off. */
const RETRY_MS = 100;
/** Start-up waits one lease and this long for a worker ID. */
const START_GRACE_MS = 10_000;
/** Start-up gives up on a store that has not answered for this long. */
const START_OUTAGE_MS = 5000;
/** One attempt can fail on a healthy store: its socket died in a freeze, or the process was busy. */
const FAILURES_IN_OUTAGE = 2;
const AFTER_FREEZE_MS = REQUEST_TIMEOUT_MS + 1000;

/** Decides when the lease is claimed, renewed and released, and reports each incident once. */
export class LeaseKeeper {
  failedRenewals = 0;
  /** Why the last attempt failed, until one succeeds. */
  failure: SnowflakeError | undefined;

  readonly #settings: LeaseSettings;
  readonly #context: LeaseContext;
  readonly #lease: Lease;
  readonly #beatMs: number;
  #cancelBeat: (() => void) | undefined;
  #attempt: Promise<void> | undefined;
  #attemptedAt = -Infinity;
  #lastBeatWall = 0;
  #wokeAt = -Infinity;
  #failedBeforeWaking = 0;
  #lapseReported = false;
  #closed = false;

  constructor(settings: LeaseSettings, context: LeaseContext) {
    this.#settings = settings;
    this.#context = context;
    this.#lease = new Lease(settings, context);
    this.#beatMs = Math.min(MAX_BEAT_MS, settings.leaseMs / RENEWALS_PER_LEASE);
  }

  get grant(): Grant | undefined {
    return this.#lease.grant;
  }

  get lapsed(): boolean {
    if (!this.grant) return true;
    if (this.#settings.store.local && !this.failure) return false;
    return !this.#isReserved(this.#context.clock.now());
  }

  async start(): Promise<void> {
    try {
      await this.#claimFirst();
    } catch (error) {
      await this.#release();
      throw error;
    }
    this.#scheduleBeat();
  }

  /** Whether an ID may carry this timestamp. Only the local store does I/O here. */
  covers(time: number): boolean {
    if (this.#isReserved(time)) return true;
    try {
      this.#lease.reserveSync();
    } catch (error) {
      this.#noteFailure(error);
    }
    return this.#isReserved(time);
  }

  /** Why no ID can be issued. It also sets off an attempt to mend that. */
  lapse(): SnowflakeError {
    this.#hurry();
    return new SnowflakeError('LEASE_LAPSED', this.lapseMessage);
  }

  get lapseMessage(): string {
    const cause = this.failure?.message ?? 'nextIdsAsync() waits for it.';
    return `No ID can be issued until the lease on a worker ID is renewed. ${cause}`;
  }

  /** A short wait for the store if the process has just woken, and none in an outage. */
  afterFreeze(): Promise<void> | undefined {
    const isStale = (): boolean => this.lapsed || this.#context.clock.inDoubt;
    const { host } = this.#context;
    const justWoke = (): boolean =>
      host.monotonic() - this.#wokeAt < AFTER_FREEZE_MS &&
      this.failedRenewals - this.#failedBeforeWaking < FAILURES_IN_OUTAGE;
    this.#noticeFreeze();
    if (!justWoke() || !isStale()) return undefined;
    return (async () => {
      while (!this.#closed && justWoke() && isStale()) {
        this.#hurry();
        await host.sleep(5);
      }
    })();
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#cancelBeat?.();
    await this.#attempt?.catch(() => {});
    await this.#release();
  }

  #isReserved(time: number): boolean {
    const { clock, host } = this.#context;
    // A leap that the store has yet to rule on may be real, and then the lease has lapsed.
    return (clock.inDoubt ? host.wall() : time) <= (this.grant?.reservedUntil ?? 0);
  }

  async #claimFirst(): Promise<void> {
    const { host, emit } = this.#context;
    const waitMs = this.#settings.leaseMs + START_GRACE_MS;
    const startedAt = host.monotonic();
    let outage = { since: startedAt, failures: 0 };
    for (let explained = false; !this.#closed; await host.sleep(this.#beatMs)) {
      try {
        return await this.#reserve();
      } catch (error) {
        const { code, message } = error as SnowflakeError;
        const now = host.monotonic();
        if (code === 'STORE_UNAVAILABLE') {
          if (++outage.failures < FAILURES_IN_OUTAGE || now - outage.since < START_OUTAGE_MS)
            continue;
          throw error;
        }
        const mayComeFree = code === 'WORKER_ID_TAKEN' || code === 'POOL_EXHAUSTED';
        if (!mayComeFree || now - startedAt + this.#beatMs > waitMs) throw error;
        if (!explained) emit('leaseWaiting', `Waiting up to ${waitMs / 1000} s. ${message}`);
        explained = true;
        outage = { since: now, failures: 0 };
      }
    }
  }

  #scheduleBeat(): void {
    if (this.#closed) return;
    this.#lastBeatWall = this.#context.host.wall();
    this.#cancelBeat = this.#context.host.schedule(this.#beatMs, () => this.#beat(), {
      background: true,
    });
  }

  #beat(): void {
    this.#noticeFreeze();
    if (this.#renewalIsDue()) this.#renew();
    if (this.failure && this.lapsed && !this.#lapseReported) {
      this.#lapseReported = true;
      this.#context.emit('leaseLapsed', this.lapseMessage);
    }
    this.#scheduleBeat();
  }

  #noticeFreeze(): void {
    const wall = this.#context.host.wall();
    if (wall - this.#lastBeatWall < 3 * this.#beatMs) return;
    this.#lastBeatWall = wall;
    this.#wokeAt = this.#context.host.monotonic();
    this.#failedBeforeWaking = this.failedRenewals;
  }

  #renewalIsDue(): boolean {
    const { host, clock } = this.#context;
    const { leaseMs, store } = this.#settings;
    const now = clock.now();
    if (!this.grant || this.failure || clock.inDoubt) return true;
    if (store.local) return false;
    const byNextBeat = host.monotonic() + this.#beatMs / 2 - this.#attemptedAt;
    return (
      byNextBeat > leaseMs / RENEWALS_PER_LEASE || this.grant.reservedUntil - now < leaseMs / 2
    );
  }

  #hurry(): void {
    const started = this.#cancelBeat !== undefined;
    if (started && this.#context.host.monotonic() - this.#attemptedAt >= RETRY_MS) this.#renew();
  }

  #renew(): void {
    if (this.#attempt || this.#closed) return;
    this.#reserve().then(
      () => this.#noteSuccess(),
      (error: unknown) => this.#noteFailure(error),
    );
  }

  #reserve(): Promise<void> {
    this.#attemptedAt = this.#context.host.monotonic();
    this.#attempt = this.#lease.reserve().finally(() => (this.#attempt = undefined));
    return this.#attempt;
  }

  #noteFailure(error: unknown): void {
    const failure = storeError(this.#settings.store, error);
    this.failedRenewals++;
    if (!this.failure) this.#context.emit('renewalFailed', `Lease not renewed. ${failure.message}`);
    this.failure = failure;
  }

  #noteSuccess(): void {
    if (this.failure) this.#context.emit('leaseRecovered', 'The lease is being renewed again.');
    this.failure = undefined;
    this.#lapseReported = false;
  }

  async #release(): Promise<void> {
    await this.#lease.release().catch((error: unknown) => {
      const { message } = storeError(this.#settings.store, error);
      this.#context.emit('releaseFailed', `The lease is left to expire. ${message}`);
    });
  }
}
