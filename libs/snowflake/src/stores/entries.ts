import type { StoreEntry } from '../lease/store.js';

/** A record's text serves as its version. A server's counter would repeat after a restore. */
export function entriesOf(records: [key: string, value: string][]): Map<string, StoreEntry> {
  return new Map(records.map(([key, value]) => [key, { value, version: value }]));
}
