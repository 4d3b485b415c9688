// The rules that uniqueness rests on. The simulation takes out each in turn and must then fail.
// The sixth is the stores' own: a compare-and-set compares the whole record, or a version that
// never repeats.
import type { Host } from './host.js';
import type { LeaseRecord } from './records.js';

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

/** 5. A generator renews or releases only a record that carries its token. */
export function isHeldBy(record: LeaseRecord, holder: string): boolean {
  return record.holder === holder;
}
