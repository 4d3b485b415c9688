import type { Grant } from './claim.js';
import { LeaseKeeper } from './keeper.js';
import type { LeaseContext, LeaseSettings } from './settings.js';
import { storeError } from './store-client.js';

const NOT_CLAIMED = 'No worker ID could be claimed.';

/** Holds a worker ID, and a connection, only while IDs are being asked for. */
export class LazyKeeper extends LeaseKeeper {
  readonly #idleAfterMs: number;
  #claiming: Promise<void> | undefined;
  /** Settles when the last lease has been let go. */
  #lettingGo: Promise<void> | undefined;
  /** The demand, and since when it has stood still. Polling it costs the hot path nothing. */
  #lastUse: { demand: number; at: number } | undefined;

  constructor(settings: LeaseSettings, context: LeaseContext) {
    super(settings, context);
    this.#idleAfterMs = settings.leaseMs;
  }

  override get grant(): Grant | undefined {
    return this.state === 'idle' ? undefined : super.grant;
  }

  override isIdle(): boolean {
    this.afterFreeze();
    return this.#holdsNothing();
  }

  override beforeIssuing(): Promise<void> | undefined {
    const catchingUp = super.beforeIssuing();
    return this.#holdsNothing() ? this.#claimOnce() : catchingUp;
  }

  /** A request may need no ID, so none waits. */
  override afterFreeze(): undefined {
    void super.afterFreeze();
  }

  protected override async halt(state: 'idle' | 'closed'): Promise<void> {
    await Promise.all([super.halt(state), this.#lettingGo]);
  }

  protected override lapseSummary(): string {
    if (!this.#holdsNothing()) return super.lapseSummary();
    return (
      'This generator is lazy, and holds no worker ID now. Use `await nextIdsAsync(count)`, ' +
      'which waits until it has claimed one.'
    );
  }

  protected override retry(): void {
    if (this.isIdle()) this.#claimOnce().catch(() => {});
    else super.retry();
  }

  /** A release would wake a sleeping database, or hang on a socket that died in the freeze. */
  protected override onWaking(): void {
    if (this.state === 'running' && this.lapsed) this.#goIdle(() => this.lease.suspend());
  }

  protected override onCheck(): void {
    if (this.state !== 'running') return;
    const demand = this.context.demand();
    const now = this.context.host.monotonic();
    if (demand !== this.#lastUse?.demand) this.#lastUse = { demand, at: now };
    else if (now - this.#lastUse.at >= this.#idleAfterMs) this.#goIdle(() => this.release());
  }

  #holdsNothing(): boolean {
    return this.state !== 'running' && !this.grant;
  }

  /** Joins the claim that is under way, or starts one. */
  #claimOnce(): Promise<void> {
    return (this.#claiming ??= this.#claim().finally(() => (this.#claiming = undefined)));
  }

  async #claim(): Promise<void> {
    await this.#lettingGo;
    try {
      await this.claim();
    } catch (error) {
      this.failure = storeError(this.lease.settings.store, error);
      this.failedRenewals++;
      this.reportLapse(`${NOT_CLAIMED} ${this.failure.message}`);
      throw this.refusal(this.failure.code, NOT_CLAIMED);
    }
  }

  #goIdle(letGo: () => Promise<void>): void {
    this.context.stopIssuing();
    this.#lastUse = undefined;
    this.#lettingGo = this.halt('idle').then(letGo);
  }
}
