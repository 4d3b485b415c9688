import { SnowflakeError } from '../id/error.js';
import type { Host } from './host.js';
import type { StoredLease } from './records.js';
import type { LeaseSettings } from './settings.js';

/** A wide pool is used from its low end, so that restarts do not pile up records to read. */
const MAX_CHOICES = 1024;

export interface Moment {
  hostNow: number;
  storeNow: number | undefined;
}

/** Whether the record names a holder that must be left alone. */
export async function isHeld(
  { holder, reservedUntil }: StoredLease,
  store: LeaseSettings['store'],
  now: number,
): Promise<boolean> {
  if (holder === null) return false;
  return store.local ? store.local.isAlive(holder) : reservedUntil >= now;
}

/** Picks a worker ID at random: a new or released one, or failing that an expired one. */
export async function chooseWorkerId(
  settings: LeaseSettings,
  host: Host,
  all: StoredLease[],
  { hostNow, storeNow = hostNow }: Moment,
): Promise<number> {
  const [min, max] = settings.pool;
  const pick = (count: number): number => Math.floor(host.random() * count);
  const isFree = (lease: StoredLease): boolean =>
    lease.holder === null && lease.reservedUntil <= Math.max(hostNow, storeNow);
  const taken = all
    .filter((lease) => lease.datacenterId === settings.datacenterId && !isFree(lease))
    .filter(({ workerId }) => workerId >= min && workerId <= max)
    .sort((a, b) => a.workerId - b.workerId);

  const freeCount = max - min + 1 - taken.length;
  if (freeCount > 0) {
    // Steps over the taken IDs, so that a wide pool is never listed.
    const skip = (id: number, lease: StoredLease): number => (lease.workerId <= id ? id + 1 : id);
    return taken.reduce(skip, min + pick(Math.min(freeCount, MAX_CHOICES)));
  }

  const expired = taken.filter((lease) => lease.reservedUntil < storeNow);
  while (expired.length > 0) {
    const [lease] = expired.splice(pick(expired.length), 1);
    if (!(await isHeld(lease, settings.store, storeNow))) return lease.workerId;
  }
  throw min === max ? await workerIdTaken(settings, host, taken[0]) : poolExhausted(settings);
}

async function workerIdTaken(
  { store, namespace }: LeaseSettings,
  here: Host,
  { workerId, holder, host, pid, reservedUntil }: StoredLease,
): Promise<SnowflakeError> {
  const subject = `Worker ID ${workerId} of namespace "${namespace}"`;
  const aliveHere = holder !== null && (await store.local?.isAlive(holder));
  if (aliveHere && pid === here.pid) {
    return new SnowflakeError(
      'WORKER_ID_IN_USE',
      `${subject} is held by another generator in this process (${host}, PID ${pid}). Create ` +
        'one generator and share it, or close() the first.',
    );
  }
  const until = aliveHere ? 'for as long as it runs' : `until ${new Date(reservedUntil).toJSON()}`;
  return new SnowflakeError(
    'WORKER_ID_TAKEN',
    `${subject} is reserved by ${host} (PID ${pid}) ${until}. Give each process its own ` +
      'workerId, or leave workerId out and lease from a store. If that process has stopped, the ' +
      "reservation must run out first: check this host's clock.",
  );
}

function poolExhausted({ pool, namespace }: LeaseSettings): SnowflakeError {
  return new SnowflakeError(
    'POOL_EXHAUSTED',
    `All worker IDs from ${pool[0]} to ${pool[1]} of namespace "${namespace}" are taken. Stop ` +
      'a process, or widen workerIdRange; `snowflake-id workers` lists the holders.',
  );
}
