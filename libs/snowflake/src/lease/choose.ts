import { SnowflakeError } from '../id/error.js';
import type { Host } from './host.js';
import type { View } from './ledger.js';
import { isHeld, leasesIn, MARK_KEY, markIn, type StoredLease } from './records.js';
import { isAbandoned, sparesCloseAt } from './safeguards.js';
import { leasable, type LeaseSettings } from './settings.js';

/**
 * A claim chooses among this many of the lowest free worker IDs. In a very large pool, restarts
 * would otherwise keep adding records, which every start-up must read.
 */
const MAX_CHOICES = 1024;
/** `workerId % PARTS` divides a pool into home (0) and two sets of spares: see safeguards.ts. */
export const PARTS = 3;
export const HOME = 0;

/** The part of the pool that claims come from, and until when. */
export interface OpenPart {
  part: number;
  until: number;
}

/** The error for a pool with no free worker ID. */
export interface NoneFree extends SnowflakeError {
  /** How long until the first reservation ends, unless its holder renews it. */
  freeInMs: number;
}

/**
 * The part of the pool that claims come from now. Undefined if the pool is not divided, as with a
 * fixed worker ID, or a store that has no mark.
 */
export function openPart({ pool: [min, max] }: LeaseSettings, view: View): OpenPart | undefined {
  const record = markIn(view.entries.get(MARK_KEY));
  if (min === max || view.mark === undefined || !record) return undefined;
  const until = sparesCloseAt(record);
  return view.storeNow < until ? { part: record.reserve, until } : { part: HOME, until: Infinity };
}

/**
 * Picks a random worker ID that is new, released or long expired. It comes from `part` if that is
 * given, and otherwise from the whole pool.
 */
export function freeWorkerId(
  settings: LeaseSettings,
  host: Host,
  view: View,
  part?: number,
): number | undefined {
  const isFree = (lease: StoredLease): boolean =>
    !isHeld(lease, view.storeNow) &&
    lease.reservedUntil <= view.hostNow &&
    (lease.holder === null || isAbandoned(lease, view.storeNow));
  const taken = new Set(
    leasesOfPool(settings, view).flatMap((it) => (isFree(it) ? [] : it.workerId)),
  );
  const [min, max] = leasable(settings);
  const choices: number[] = [];
  for (let id = min; id <= max && choices.length < MAX_CHOICES; id++) {
    if (!taken.has(id) && (part === undefined || id % PARTS === part)) choices.push(id);
  }
  return pickFrom(choices, host);
}

/** A free worker ID from anywhere in the pool, or failing that one that has only just expired. */
export function anyWorkerId(settings: LeaseSettings, host: Host, view: View): number {
  const free = freeWorkerId(settings, host, view);
  if (free !== undefined) return free;
  const leases = leasesOfPool(settings, view);
  const { storeNow } = view;
  const expired = leases.filter((it) => it.reservedUntil < storeNow && !isHeld(it, storeNow));
  const [min, max] = settings.pool;
  if (expired.length > 0) return pickFrom(expired, host)!.workerId;
  const error = min === max ? workerIdTaken(settings, host, leases[0]) : poolExhausted(settings);
  const firstEnd = leases.reduce((first, it) => Math.min(first, it.reservedUntil), Infinity);
  throw Object.assign(error, { freeInMs: firstEnd - storeNow }) satisfies NoneFree;
}

function leasesOfPool(settings: LeaseSettings, view: View): StoredLease[] {
  const { datacenterId } = settings;
  const [min, max] = leasable(settings);
  return leasesIn(view.entries).filter(
    (lease) =>
      lease.datacenterId === datacenterId && lease.workerId >= min && lease.workerId <= max,
  );
}

function pickFrom<T>(choices: T[], host: Host): T | undefined {
  return choices.at(Math.floor(host.random() * choices.length));
}

function workerIdTaken(
  { namespace }: LeaseSettings,
  here: Host,
  { workerId, holderLives, host, pid, reservedUntil }: StoredLease,
): SnowflakeError {
  const subject = `Worker ID ${workerId} of namespace "${namespace}"`;
  if (holderLives && pid === here.pid) {
    return new SnowflakeError(
      'WORKER_ID_IN_USE',
      `${subject} is held by another generator in this process (${host}, PID ${pid}). Create ` +
        'one generator and share it, or close() the first.',
    );
  }
  const remedy =
    'Give each process its own workerId, or leave workerId out and lease from a store.';
  const rest = holderLives
    ? `for as long as it runs. ${remedy}`
    : `until ${new Date(reservedUntil).toJSON()}. ${remedy} If that process has stopped, its ` +
      'clock ran ahead of this one, and its IDs may carry that time. Use another workerId until ' +
      'then. Do not delete the record: those IDs would be issued again.';
  return new SnowflakeError(
    'WORKER_ID_TAKEN',
    `${subject} is reserved by ${host} (PID ${pid}) ${rest}`,
  );
}

function poolExhausted(settings: LeaseSettings): SnowflakeError {
  const { pool, namespace } = settings;
  const [min, max] = leasable(settings);
  const kept = max < pool[1] ? `, and ${pool[1]} is kept for next_id()` : '';
  return new SnowflakeError(
    'POOL_EXHAUSTED',
    `All worker IDs from ${min} to ${max} of namespace "${namespace}" are taken${kept}. Stop ` +
      'a process, or widen workerIdRange; `snowflake-id workers` lists the holders.',
  );
}
