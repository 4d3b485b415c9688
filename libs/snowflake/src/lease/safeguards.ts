// The rules that keep IDs unique: see docs/guarantee.md. The simulation takes out each rule in
// turn, and must then find a duplicate. Rules 6 and 7 are not here, because each store implements
// them: a compare-and-set compares the whole record or a version that never repeats (6), and
// succeeds only if the store's mark has not changed since the read (7).
import type { Host } from './host.js';
import type { LeaseRecord, MarkRecord } from './records.js';
import { MAX_SKEW_MS } from './settings.js';

/** 1. A new holder starts in a later tick than both the old reservation and its own last ID. */
export function lastSpentTick(tickReservedBefore: number, ownLastTick: number): number {
  return Math.max(tickReservedBefore, ownLastTick);
}

/** 2. A claim or renewal never lowers the reservation, even if the holder's clock is behind. */
export function raisedUntil(stored: number, wanted: number): number {
  return Math.max(stored, wanted);
}

/** 3. A release never goes below the reservation found at the claim, even if no ID was issued. */
export function releasedUntil(foundAtClaim: number, lastUsed: number): number {
  return Math.max(foundAtClaim, lastUsed);
}

/** 4. Each claim gets a random token as its holder, since containers share host names and PIDs. */
export function newHolder(host: Host): string {
  return host.token();
}

/** 5. A generator leaves its record alone once another holder has written to it. */
export function isHeldBy(record: LeaseRecord, holder: string): boolean {
  return record.holder === holder;
}

// The remaining rules are for a store that loses writes. Such a store may have forgotten holders
// that still issue IDs. So for a while, new claims go to spares: a third of the pool that nobody
// has used lately. There are two such sets.

/** The most by which two hosts' clocks can differ. */
export const CLOCK_MARGIN_MS = 2 * MAX_SKEW_MS;
/** The longest lease that these rules cover. */
export const MAX_COVERED_LEASE_MS = 600_000;
export const SPARES_OPEN_MS = MAX_COVERED_LEASE_MS + CLOCK_MARGIN_MS;

/** 8. Each new mark opens the other set of spares, since the last may have forgotten holders. */
export function nextSpares(last: MarkRecord | undefined): 1 | 2 {
  return last?.reserve === 1 ? 2 : 1;
}

/** 9. Spares stay open until a forgotten lease of 10 minutes has ended on every clock. */
export function sparesCloseAt({ since }: MarkRecord): number {
  return since + SPARES_OPEN_MS;
}

/** 10. Holders leave the spares when those close, so that the spares are free for the next mark. */
export function mustLeave(leaveAt: number, now: number): boolean {
  return now >= leaveAt;
}

/** 11. A record is reused once its reservation has run out on every clock, and no sooner. */
export function isAbandoned(record: LeaseRecord, now: number): boolean {
  return record.reservedUntil + CLOCK_MARGIN_MS < now;
}

/**
 * 12. A holder whose reservation has run out may not renew if the mark has changed. Another process
 * may have taken its worker ID meanwhile, in a write that the store has lost.
 */
export function mayRenew(ranOut: boolean, markChanged: boolean): boolean {
  return !(ranOut && markChanged);
}
