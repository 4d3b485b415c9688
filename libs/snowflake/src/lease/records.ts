// What a store holds for a namespace: one layout record, and one record for each worker ID ever
// used. Every later release must read this format; docs/guarantee.md describes it.
import { SnowflakeError } from '../id/error.js';
import type { LayoutSpec } from '../id/layout.js';
import type { LeaseSettings } from './settings.js';
import type { Entry } from './store.js';

export const LAYOUT_KEY = 'layout';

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
  version: string;
}

export function leaseKey(datacenterId: number, workerId: number): string {
  return `worker-${datacenterId}-${workerId}`;
}

/** Undefined if there is no such record, or if it is not a lease. */
export function leaseIn(key: string, entry: Entry | undefined): StoredLease | undefined {
  const ids = /^worker-(\d+)-(\d+)$/.exec(key);
  if (!ids || !entry) return undefined;
  const { holder, reservedUntil, host, pid } = parseRecord<LeaseRecord>(key, entry);
  if (!Number.isSafeInteger(reservedUntil)) throw damaged(key);
  const [datacenterId, workerId] = [Number(ids[1]), Number(ids[2])];
  return { holder, reservedUntil, host, pid, datacenterId, workerId, version: entry.version };
}

export function leasesIn(entries: Map<string, Entry>): StoredLease[] {
  return [...entries].flatMap(([key, entry]) => leaseIn(key, entry) ?? []);
}

/** The layout record's text. Its fields stand in one order, so that equal layouts match. */
export function layoutRecord(layout: LayoutSpec): string {
  const { timestampBits, datacenterBits, workerBits, sequenceBits, tickMs, epoch, order } = layout;
  const fields = { timestampBits, datacenterBits, workerBits, sequenceBits, tickMs, epoch, order };
  return JSON.stringify(fields);
}

export function assertSameLayout(
  entry: Entry | undefined,
  { layout, namespace, store }: LeaseSettings,
): void {
  const ours = layoutRecord(layout);
  const stored = entry && layoutRecord(parseRecord<LayoutSpec>(LAYOUT_KEY, entry));
  if (stored === ours) return;
  throw new SnowflakeError(
    'LAYOUT_MISMATCH',
    `Namespace "${namespace}" uses the layout ${stored}, but this process has ${ours}. Set ` +
      'layout, epoch and datacenterId as before, or give IDs that never meet the old ones another ' +
      `namespace. To reset, stop every generator and ${store.howToReset(namespace)}. The risk: ` +
      'another layout or epoch can repeat IDs that you have already stored.',
  );
}

function parseRecord<T>(key: string, entry: Entry): T {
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
