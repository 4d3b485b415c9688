import type { NoneFree } from './choose.js';
import { type LeaseContext, MAX_SKEW_MS } from './settings.js';

/** Start-up waits for a worker ID for one lease plus this long. */
const GRACE_MS = 10_000;
/** Start-up gives up on a store that has not answered for this long. */
const OUTAGE_MS = 10_000;

/** Retries the first claim while the store is briefly unreachable, or a worker ID may come free. */
export async function claimPatiently(
  attempt: () => Promise<void>,
  { leaseMs, pauseMs }: { leaseMs: number; pauseMs: number },
  { host, emit }: LeaseContext,
): Promise<void> {
  const startedAt = host.monotonic();
  let outage = { since: startedAt, failures: 0 };
  for (let waitMs: number | undefined; ; await host.sleep(pauseMs)) {
    try {
      return await attempt();
    } catch (error) {
      const { code, message, freeInMs } = error as NoneFree;
      const now = host.monotonic();
      if (code === 'STORE_UNAVAILABLE') {
        // One attempt can time out on a healthy store, if this process was busy.
        if (++outage.failures > 1 && now - outage.since >= OUTAGE_MS) throw error;
        continue;
      }
      if (code !== 'WORKER_ID_TAKEN' && code !== 'POOL_EXHAUSTED') throw error;
      if (waitMs === undefined) {
        waitMs = patienceMs(leaseMs, freeInMs);
        emit('leaseWaiting', `Waiting up to ${Math.ceil(waitMs / 1000)} s. ${message}`);
      }
      if (now - startedAt + pauseMs > waitMs) throw error;
      outage = { since: now, failures: 0 };
    }
  }
}

/** How long to wait for a worker ID. A holder with a fast clock has reserved more than a lease. */
function patienceMs(leaseMs: number, freeInMs: number): number {
  const wasAhead = freeInMs > leaseMs && freeInMs <= leaseMs + MAX_SKEW_MS;
  return (wasAhead ? freeInMs : leaseMs) + GRACE_MS;
}
