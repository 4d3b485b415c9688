import { SnowflakeError } from '../id/error.js';
import { chooseWorkerId } from './choose.js';
import * as records from './records.js';
import { isHeldBy, newHolder, raisedUntil, releasedUntil } from './safeguards.js';
import { type LeaseContext, type LeaseSettings, MAX_SKEW_MS } from './settings.js';
import { StoreClient } from './store-client.js';
import type { Entry, Snapshot, Write } from './store.js';

/** The right to issue under one worker ID, after `foundUntil` and up to `reservedUntil`. */
export interface Grant {
  readonly workerId: number;
  /** What earlier holders had reserved. */
  readonly foundUntil: number;
  /** The last value that the store acknowledged. */
  readonly reservedUntil: number;
}

/** One claim, from before its first write, whose reply may be lost, to its release. */
interface Tenure extends Grant {
  key: string;
  holder: string;
  foundVersion: string | undefined;
  reservedUntil: number;
  /** Ends the local store's sign of life. */
  retract?: () => void;
}

/** Each conflict means that another write won, so a few rounds settle even a thousand claims. */
const MAX_ROUNDS = 100;

/**
 * The protocol: reserve time before using it. Every write follows a fresh read, so a write whose
 * reply was lost is found by the next one.
 */
export class Lease {
  readonly #settings: LeaseSettings;
  readonly #context: LeaseContext;
  readonly #client: StoreClient;
  #tenure: Tenure | undefined;
  #grant: Grant | undefined;

  constructor(settings: LeaseSettings, context: LeaseContext) {
    this.#settings = settings;
    this.#context = context;
    this.#client = new StoreClient(settings.store, context.host);
  }

  get grant(): Grant | undefined {
    return this.#grant;
  }

  /** Renews the reservation, or claims a worker ID if none is held. */
  async reserve(): Promise<void> {
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const tenure = (this.#tenure ??= await this.#beginTenure());
      const { entries, now } = await this.#read(tenure.key);
      const next = this.#nextReservation(tenure, entries.get(tenure.key), now);
      if (next && (await this.#client.compareAndSet(next.write))) {
        return this.#acknowledge(tenure, next.until);
      }
    }
    throw new SnowflakeError(
      'STORE_UNAVAILABLE',
      `The lease store refused ${MAX_ROUNDS} writes in a row. Check that it accepts writes.`,
    );
  }

  /** Renews without yielding, if the store is local. */
  reserveSync(): void {
    const { store, namespace } = this.#settings;
    const tenure = this.#tenure;
    if (!store.local || !tenure) return;
    const next = this.#nextReservation(tenure, store.local.readSync(namespace, tenure.key));
    if (next && store.local.compareAndSetSync(next.write)) this.#acknowledge(tenure, next.until);
  }

  /** Gives back the unused time and disconnects. The caller must have stopped issuing. */
  async release(): Promise<void> {
    const tenure = this.#tenure;
    this.#tenure = this.#grant = undefined;
    try {
      // A renewal that timed out can still land between the read and the write.
      for (let round = 0; tenure && round < MAX_ROUNDS; round++) {
        const entry = (await this.#read(tenure.key)).entries.get(tenure.key);
        if (this.#ownedUntil(tenure, entry) === undefined) return;
        const until = releasedUntil(tenure.foundUntil, this.#context.lastUsed());
        if (await this.#client.compareAndSet(this.#write(tenure, entry, null, until))) {
          return this.#context.emit('leaseReleased', `Released worker ID ${tenure.workerId}.`);
        }
      }
    } finally {
      tenure?.retract?.();
      await this.#client.close();
    }
  }

  async #beginTenure(): Promise<Tenure> {
    const { host, clock } = this.#context;
    const { entries, now } = await this.#read();
    await this.#agreeOnLayout(entries.get(records.LAYOUT_KEY));
    const moment = { hostNow: clock.now(), storeNow: now };
    const workerId = await chooseWorkerId(this.#settings, host, records.leasesIn(entries), moment);
    const key = records.leaseKey(this.#settings.datacenterId, workerId);
    const found = records.leaseIn(key, entries.get(key));
    const holder = newHolder(host);
    return {
      workerId,
      key,
      holder,
      foundVersion: found?.version,
      foundUntil: found?.reservedUntil ?? 0,
      reservedUntil: 0,
      retract: await this.#settings.store.local?.announce(holder),
    };
  }

  async #agreeOnLayout(entry: Entry | undefined): Promise<void> {
    const { namespace, layout } = this.#settings;
    const key = records.LAYOUT_KEY;
    const value = records.layoutRecord(layout);
    if (!entry && (await this.#client.compareAndSet({ namespace, key, value, version: undefined })))
      return;
    entry ??= (await this.#read(key)).entries.get(key);
    records.assertSameLayout(entry, this.#settings);
  }

  /** The write that claims or renews. There is none, and the tenure ends, if the record is lost. */
  #nextReservation(
    tenure: Tenure,
    entry: Entry | undefined,
    storeNow = 0,
  ): { write: Write; until: number } | undefined {
    const stored = this.#ownedUntil(tenure, entry);
    if (stored === undefined) {
      this.#lose(tenure, entry);
      return undefined;
    }
    const hostNow = Math.max(this.#context.clock.now(), this.#context.lastUsed());
    // The store's time counts, so that a slow host does not look expired, but only so far that a
    // leap of the store's clock cannot retire the worker ID.
    const now = Math.max(hostNow, Math.min(storeNow, hostNow + MAX_SKEW_MS));
    const until = raisedUntil(stored, now + this.#settings.leaseMs);
    return { write: this.#write(tenure, entry, tenure.holder, until), until };
  }

  /** The record's reservation, if it carries our token or is still as it was when we chose it. */
  #ownedUntil(tenure: Tenure, entry: Entry | undefined): number | undefined {
    const stored = records.leaseIn(tenure.key, entry);
    if (stored && isHeldBy(stored, tenure.holder)) return stored.reservedUntil;
    const unclaimed = tenure.reservedUntil === 0 && entry?.version === tenure.foundVersion;
    return unclaimed ? tenure.foundUntil : undefined;
  }

  #write(tenure: Tenure, entry: Entry | undefined, holder: string | null, until: number): Write {
    const { name, pid } = this.#context.host;
    const record: records.LeaseRecord = { holder, reservedUntil: until, host: name, pid };
    const { namespace } = this.#settings;
    return { namespace, key: tenure.key, version: entry?.version, value: JSON.stringify(record) };
  }

  #acknowledge(tenure: Tenure, until: number): void {
    tenure.reservedUntil = until;
    if (tenure === this.#grant || tenure !== this.#tenure) return;
    this.#grant = tenure;
    const message = `Leased worker ID ${tenure.workerId} from the ${this.#settings.store.name} store.`;
    this.#context.emit('leaseAcquired', message);
  }

  #lose(tenure: Tenure, entry: Entry | undefined): void {
    if (tenure === this.#grant) {
      const cause = entry
        ? 'was taken by another process'
        : 'has vanished from the store. A store that loses records cannot rule out duplicates';
      const message = `The lease on worker ID ${tenure.workerId} ${cause}. Claiming again.`;
      this.#context.emit('leaseLost', message);
    }
    tenure.retract?.();
    if (tenure === this.#tenure) this.#tenure = this.#grant = undefined;
  }

  async #read(key?: string): Promise<Snapshot> {
    const rule = this.#context.clock.askReferee();
    const snapshot = await this.#client.read(this.#settings.namespace, key);
    if (snapshot.now !== undefined) rule(snapshot.now);
    return snapshot;
  }
}
