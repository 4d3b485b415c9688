import type { StoreEntry, LeaseStore, StoreWrite } from '../../libs/snowflake/src/lease/store.js';
import { type Machine, START, type World } from './world.js';

const WRITE_REPLIES_LOST = { up: 0, losesSomeWriteReplies: 0.4, losesWriteReplies: 1 };

export class SimulatedStore {
  records = new Map<string, StoreEntry>();
  /** How far its clock is from true time. */
  offset = 0;
  requests = 0;
  openConnections = 0;
  #hasTable = true;
  #writes = 0;
  #starts = 0;

  constructor(
    readonly world: World,
    readonly hasClock = true,
    readonly hasMark = true,
  ) {}

  /** As on Postgres: it changes with each start, and when the layout record is written anew. */
  get mark() {
    return this.hasMark ? `${this.#starts}-${this.records.get('layout')?.version}` : undefined;
  }

  restart() {
    this.#starts++;
  }

  dropTable() {
    this.records.clear();
    this.#hasTable = false;
  }

  backUp() {
    return new Map(this.records);
  }

  restore(backup: Map<string, StoreEntry>) {
    this.records = new Map(backup);
    this.restart();
  }

  accepts({ key, version, mark }: StoreWrite) {
    return this.records.get(key)?.version === version && mark === this.mark;
  }

  versionOf(_value: string) {
    return String(++this.#writes);
  }

  /** The store as one machine reaches it. */
  from(machine: Machine): LeaseStore {
    const send = <T>(isWrite: boolean, apply: () => T) =>
      new Promise<T>((resolve, reject) => {
        this.requests++;
        const { network, requestDelay, writeDelay, replyDelay } = machine;
        if (network === 'down') return reject(new Error('connection refused'));
        if (network === 'silent') return;
        this.world.after(requestDelay + (isWrite ? writeDelay : 0), () => {
          const result = apply();
          const lost = isWrite && machine.random() < WRITE_REPLIES_LOST[network];
          if (!lost) machine.schedule(replyDelay, () => resolve(result));
        });
      });
    return {
      name: 'simulated',
      howToReset: () => 'clear it',
      connectTimeoutMs: 30_000,
      connect: () => {
        this.openConnections++;
        const connected =
          machine.connectDelay > 0 ? machine.sleep(machine.connectDelay) : undefined;
        return {
          ready: async () => connected,
          read: (_namespace, keys) => send(false, () => this.#read(keys)),
          compareAndSet: (write) => send(true, () => this.#compareAndSet(write)),
          setUp: () => send(true, () => void (this.#hasTable = true)),
          close: async () => void (this.openConnections -= 1),
        };
      },
    };
  }

  #read(keys = [...this.records.keys()]) {
    const entries = new Map<string, StoreEntry>();
    for (const key of keys) if (this.records.has(key)) entries.set(key, this.records.get(key)!);
    const now = this.hasClock ? START + this.world.time + this.offset : undefined;
    return { entries, now, mark: this.mark, needsSetUp: !this.#hasTable };
  }

  #compareAndSet(write: StoreWrite) {
    if (!this.accepts(write)) return false;
    this.records.set(write.key, { value: write.value, version: this.versionOf(write.value) });
    return true;
  }
}
