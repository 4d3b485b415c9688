import type { Host } from './host.js';

export const POLL_MS = 20;
/** However busy the database is, transactions wait no longer than this for a claim. */
const MAX_HOLD_MS = 30_000;
/** A wait after the ping's reply, which can overtake a lease request that was sent before it. */
const PING_MARGIN_MS = 100;

/** Makes one round trip on the connection that a transaction is about to use. */
export type Ping = () => Promise<unknown>;

/** What the gate needs from a lazy keeper. */
interface Claimant {
  /** Whether a claim is needed, and no attempt has failed lately. */
  mayClaim(): boolean;
  isServed(): boolean;
  /** Joins the claim that is under way, or starts one. It never rejects. */
  claim(): Promise<void>;
  /** When the claim's current request began, if the store has left it unanswered for too long. */
  silentSince(): number | undefined;
  forgetFailure(): void;
}

/**
 * Behind a pooler, each open transaction holds one of the server's few connections. If they all
 * waited for a claim, the claim would get none. So transactions wait here, before they begin.
 */
export class TransactionGate {
  #holding: Promise<void> | undefined;

  constructor(
    private readonly host: Host,
    private readonly claimant: Claimant,
  ) {}

  /** What a transaction must wait for, if anything. It never rejects. */
  enter(ping: Ping): Promise<void> | undefined {
    if (this.claimant.mayClaim() && this.claimant.silentSince() === undefined) {
      this.#holding ??= this.#hold(ping).finally(() => (this.#holding = undefined));
    }
    return this.#holding;
  }

  async #hold(ping: Ping): Promise<void> {
    const { host, claimant } = this;
    const deadline = host.monotonic() + MAX_HOLD_MS;
    while (claimant.mayClaim() && host.monotonic() < deadline) {
      await Promise.race([claimant.claim(), host.sleep(POLL_MS)]);
      const silentSince = claimant.silentSince();
      if (silentSince === undefined) continue;

      // If the database answers a ping while the store stays silent, the store itself is down.
      await this.#awaitPing(ping, deadline);
      if (claimant.silentSince() === silentSince) return;
      // Otherwise both were slow, as in a pooler's queue, so the transaction keeps waiting.
      claimant.forgetFailure();
    }
  }

  async #awaitPing(ping: Ping, deadline: number): Promise<void> {
    const { host, claimant } = this;
    let until = deadline;
    const onReply = (): number => (until = host.monotonic() + PING_MARGIN_MS);
    ping().then(onReply, onReply);
    while (host.monotonic() < until && !claimant.isServed()) await host.sleep(POLL_MS);
  }
}
