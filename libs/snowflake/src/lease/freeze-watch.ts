import type { Host } from './host.js';
import { REQUEST_TIMEOUT_MS } from './store-client.js';

/** Time for a request on a socket that died in the freeze, and for a second on a new one. */
const MAX_HOLD_MS = REQUEST_TIMEOUT_MS + 1000;

interface Watched {
  /** Whether IDs must wait for the store. */
  isStale(): boolean;
  /** One attempt. It never rejects. */
  renew(): Promise<void>;
}

/**
 * Tells a freeze (serverless, a sleeping laptop) from an outage. Both let the lease run out, but
 * after a freeze the store is most likely there, so a short wait spares callers an error.
 */
export class FreezeWatch {
  readonly #host: Host;
  readonly #freezeMs: number;
  readonly #lease: Watched;
  #lastSeen = Infinity;
  #catchingUp: Promise<void> | undefined;

  /** A gap of `freezeMs` between two checks counts as a freeze. */
  constructor(host: Host, freezeMs: number, lease: Watched) {
    this.#host = host;
    this.#freezeMs = freezeMs;
    this.#lease = lease;
  }

  /** A wait for the renewal if the process has just woken, and nothing at any other time. */
  check(): Promise<void> | undefined {
    const wall = this.#host.wall();
    const woke = wall - this.#lastSeen >= this.#freezeMs;
    this.#lastSeen = wall;
    if (woke && this.#lease.isStale()) this.#catchingUp ??= this.#catchUp();
    return this.#catchingUp;
  }

  async #catchUp(): Promise<void> {
    let cancel!: () => void;
    const tooLong = new Promise<void>((end) => (cancel = this.#host.schedule(MAX_HOLD_MS, end)));
    await Promise.race([this.#renewTwice(), tooLong]);
    cancel();
    this.#catchingUp = undefined;
  }

  async #renewTwice(): Promise<void> {
    await this.#lease.renew();
    if (this.#lease.isStale()) await this.#lease.renew();
  }
}
