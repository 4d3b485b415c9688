// The rules that uniqueness rests on, numbered as in docs/guarantee.md. The simulation takes out
// each in turn and must then fail. Two more are the stores' own: a compare-and-set compares the
// whole record (6), and succeeds only under the mark that was read (7).
import type { Host } from './host.js';
import type { LeaseRecord, MarkRecord } from './records.js';
import { MAX_SKEW_MS } from './settings.js';

/** 1. A new holder starts in a later tick than the old reservation, and than its own last ID. */
export function lastSpentTick(tickReservedBefore: number, ownLastTick: number): number {
  return Math.max(tickReservedBefore, ownLastTick);
}

/** 2. A claim or renewal never lowers the reservation, however slow its clock. */
export function raisedUntil(stored: number, wanted: number): number {
  return Math.max(stored, wanted);
}

/** 3. A release never goes below the value found at the claim, even if nothing was issued. */
export function releasedUntil(foundAtClaim: number, lastUsed: number): number {
  return Math.max(foundAtClaim, lastUsed);
}

/** 4. The holder is a random token for each claim. Containers share host names and PIDs. */
export function newHolder(host: Host): string {
  return host.token();
}

/** 5. A generator leaves alone a record that another holder has written since its own. */
export function isHeldBy(record: LeaseRecord, holder: string): boolean {
  return record.holder === holder;
}

// The rest are for a store that loses writes. It may have forgotten holders who still issue, so
// for a while new claims go to a third of the pool that nobody has used lately: a reserve.

/** The most by which two hosts' clocks can differ. */
export const CLOCK_MARGIN_MS = 2 * MAX_SKEW_MS;
export const RESERVE_OPEN_MS = 600_000 + CLOCK_MARGIN_MS;

/** 8. Each new mark opens the other reserve, since the last one may have forgotten holders too. */
export function nextReserve(last: MarkRecord | undefined): 1 | 2 {
  return last?.reserve === 1 ? 2 : 1;
}

/** 9. It stays open until a forgotten lease of 10 minutes has ended on every clock. */
export function reserveClosesAt({ since }: MarkRecord): number {
  return since + RESERVE_OPEN_MS;
}

/** 10. Its holders then leave, so that it is empty when it is next needed. */
export function mustLeave(leaveAt: number, now: number): boolean {
  return now >= leaveAt;
}

/** 11. A record is reused once its reservation has run out on every clock, and no sooner. */
export function isAbandoned(record: LeaseRecord, now: number): boolean {
  return record.reservedUntil + CLOCK_MARGIN_MS < now;
}

/** 12. A holder whose time ran out claims afresh under a new mark: a successor may be forgotten. */
export function mayRenew(ranOut: boolean, markChanged: boolean): boolean {
  return !(ranOut && markChanged);
}
