import { systemHost } from './host.js';
import { checkNamespace, DEFAULT_NAMESPACE } from './namespace.js';
import { isHeld, LAYOUT_KEY, leasesIn, type StoredLease } from './records.js';
import { StoreClient } from './store-client.js';
import type { LeaseStore } from './store.js';

interface LeaseListing extends Pick<StoredLease, 'datacenterId' | 'workerId' | 'host' | 'pid'> {
  state: 'held' | 'expired' | 'released';
  /** Unix ms, or null if the worker ID was released with no ID issued. */
  reservedUntil: number | null;
}

/** Every worker ID that the namespace has ever used, in order. */
export async function listLeases(
  store: LeaseStore,
  namespace: string = DEFAULT_NAMESPACE,
): Promise<LeaseListing[]> {
  const client = new StoreClient(store, systemHost);
  const { entries, now = Date.now() } = await client
    .read(checkNamespace(namespace))
    .finally(() => client.close());
  const { epoch = 0 } = JSON.parse(entries.get(LAYOUT_KEY)?.value ?? '{}') as { epoch?: number };
  return leasesIn(entries)
    .map((lease): LeaseListing => {
      const { datacenterId, workerId, holder, host, pid } = lease;
      const reservedUntil = lease.reservedUntil > epoch ? lease.reservedUntil : null;
      const ended = holder === null ? 'released' : 'expired';
      const state = isHeld(lease, now) ? 'held' : ended;
      return { datacenterId, workerId, state, host, pid, reservedUntil };
    })
    .sort((a, b) => a.datacenterId - b.datacenterId || a.workerId - b.workerId);
}
