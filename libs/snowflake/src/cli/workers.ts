import { listLeases } from '../lease/list-leases.js';
import { localStore } from '../stores/local/store.js';
import { appOptions } from './app-options.js';
import { alignColumns, complaint, type Format, isoTime, print, write } from './output.js';
import { remoteStore, type StoreOptions } from './store.js';

const HEADINGS = ['DATACENTER', 'WORKER', 'STATE', 'HOST', 'PID', 'RESERVED UNTIL'];

export async function workers(options: StoreOptions, { json }: Format): Promise<void> {
  const app = appOptions(options);
  const store = (await remoteStore(options)) ?? localStore({ stateDir: app.stateDir });
  const leases = await listLeases(store, app.namespace);
  if (leases.length === 0) {
    const message = `No worker ID of this namespace has been leased in the ${store.name} store.`;
    return write(process.stderr, complaint(message));
  }
  if (json) return print(leases.map((lease) => JSON.stringify(lease)));
  const rows = leases.map(({ datacenterId, workerId, state, host, pid, reservedUntil }) => {
    const until = reservedUntil === null ? '-' : isoTime(reservedUntil);
    return [datacenterId, workerId, state, host, pid, until].map(String);
  });
  return print(alignColumns([HEADINGS, ...rows]));
}
