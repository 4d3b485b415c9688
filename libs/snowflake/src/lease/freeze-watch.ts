import type { Host } from './host.js';
import { REQUEST_TIMEOUT_MS } from './store-client.js';

/**
 * How long callers wait after a freeze. One request can time out on a socket that died during the
 * freeze, and another can still succeed on a new socket.
 */
const MAX_HOLD_MS = REQUEST_TIMEOUT_MS + 1000;

interface Watched {
  onWaking(): void;
  /** Whether IDs must wait for the store. */
  isStale(): boolean;
  /** Makes one attempt to renew. It never rejects. */
  renew(): Promise<void>;
}

/**
 * Tells a frozen process (serverless, a sleeping laptop) apart from an outage of the store. Both
 * let the lease run out. But after a freeze the store is most likely reachable, so a short wait
 * spares callers an error.
 */
export class FreezeWatch {
  #lastSeen = Infinity;
  #catchingUp: Promise<void> | undefined;

  /** A gap of `freezeMs` between two checks counts as a freeze. */
  constructor(
    private readonly host: Host,
    private readonly freezeMs: number,
    private readonly lease: Watched,
  ) {}

  /** If the process has just woken and needs a renewal, returns a promise to wait for. */
  check(): Promise<void> | undefined {
    const wall = this.host.wall();
    const woke = wall - this.#lastSeen >= this.freezeMs;
    this.#lastSeen = wall;
    if (woke) this.lease.onWaking();
    if (woke && this.lease.isStale()) this.#catchingUp ??= this.#catchUp();
    return this.#catchingUp;
  }

  async #catchUp(): Promise<void> {
    let cancel!: () => void;
    const tooLong = new Promise<void>((end) => (cancel = this.host.schedule(MAX_HOLD_MS, end)));
    await Promise.race([this.#renewTwice(), tooLong]);
    cancel();
    this.#catchingUp = undefined;
  }

  async #renewTwice(): Promise<void> {
    await this.lease.renew();
    if (this.lease.isStale()) await this.lease.renew();
  }
}
