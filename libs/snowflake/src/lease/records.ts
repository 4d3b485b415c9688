// What a store holds for a namespace: the layout, the store's last mark, and a record for each
// worker ID ever used. Every later release must read this format; docs/own-store.md describes it.
import { SnowflakeError } from '../id/error.js';
import type { LayoutSpec } from '../id/layout.js';
import type { LeaseSettings } from './settings.js';
import type { StoreEntry } from './store.js';

export const LAYOUT_KEY = 'layout';
export const MARK_KEY = 'mark';

export interface MarkRecord {
  mark: string;
  /** When the mark was first seen, in Unix ms. */
  since: number;
  /** The set of spares that this mark opened, as `workerId % 3`. Stored records fix this name. */
  reserve: 1 | 2;
}

export interface LeaseRecord {
  /** A random token, or null once released. */
  holder: string | null;
  /** The highest ID timestamp that the holder may use, in Unix ms. */
  reservedUntil: number;
  host: string;
  pid: number;
}

export interface StoredLease extends LeaseRecord {
  datacenterId: number;
  workerId: number;
  holderLives: boolean | undefined;
}

export function leaseKey(datacenterId: number, workerId: number): string {
  return `worker-${datacenterId}-${workerId}`;
}

/** Undefined if there is no such record, or if it is not a lease. */
export function leaseIn(key: string, entry: StoreEntry | undefined): StoredLease | undefined {
  const ids = /^worker-(\d+)-(\d+)$/.exec(key);
  if (!ids || !entry) return undefined;
  const { holder, reservedUntil, host, pid } = parseRecord<LeaseRecord>(key, entry);
  if (!Number.isSafeInteger(reservedUntil)) throw damaged(key);
  const [datacenterId, workerId] = [Number(ids[1]), Number(ids[2])];
  const { holderLives } = entry;
  return { holder, reservedUntil, host, pid, datacenterId, workerId, holderLives };
}

export function leasesIn(entries: Map<string, StoreEntry>): StoredLease[] {
  return [...entries].flatMap(([key, entry]) => leaseIn(key, entry) ?? []);
}

/** Whether the record's holder is known to be alive, or else still has time reserved. */
export function isHeld({ holder, holderLives, reservedUntil }: StoredLease, now: number): boolean {
  return holder !== null && (holderLives ?? reservedUntil >= now);
}

export function markIn(entry: StoreEntry | undefined): MarkRecord | undefined {
  const record = entry && parseRecord<MarkRecord>(MARK_KEY, entry);
  return Number.isSafeInteger(record?.since) ? record : undefined;
}

/** The layout record's text. The fields have a fixed order, so equal layouts give equal text. */
export function layoutRecord(layout: LayoutSpec): string {
  const { timestampBits, datacenterBits, workerBits, sequenceBits, tickMs, epoch, order } = layout;
  const fields = { timestampBits, datacenterBits, workerBits, sequenceBits, tickMs, epoch, order };
  return JSON.stringify(fields);
}

export function assertSameLayout(
  entry: StoreEntry,
  { layout, namespace, store }: LeaseSettings,
): void {
  const ours = layoutRecord(layout);
  const stored = layoutRecord(parseRecord<LayoutSpec>(LAYOUT_KEY, entry));
  if (stored === ours) return;
  const reset = store.howToReset?.(namespace) ?? "delete the namespace's records";
  throw new SnowflakeError(
    'LAYOUT_MISMATCH',
    `Namespace "${namespace}" uses the layout ${stored}, but this process has ${ours}. Set ` +
      'layout, epoch and datacenterId as before, or give IDs that never meet the old ones another ' +
      `namespace. To reset, stop every generator and ${reset}. The risk: ` +
      'another layout or epoch can repeat IDs that you have already stored.',
  );
}

function parseRecord<T>(key: string, entry: StoreEntry): T {
  try {
    return (JSON.parse(entry.value) ?? {}) as T;
  } catch {
    throw damaged(key);
  }
}

function damaged(key: string): SnowflakeError {
  return new SnowflakeError(
    'BAD_RECORD',
    `The store's record "${key}" is damaged, so the time that it reserved is unknown. Stop its ` +
      'holder, wait one lease, and delete the record.',
  );
}
