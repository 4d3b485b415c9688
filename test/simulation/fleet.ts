// Processes on a small pool, kept within what the guarantee for lost writes assumes.
import { SnowflakeError } from '../../libs/snowflake/src/id/error.js';
import { defineLayout } from '../../libs/snowflake/src/id/layout.js';
import type { Subject } from './model.js';
import { SimulatedStore } from './store.js';
import { Machine, START, World } from './world.js';

// A third of the pool holds three processes, their successors and the records that crashes leave.
// It ends with the layout's highest worker ID, which only the last release leases.
const LOWEST = 996;
const HIGHEST = 1023;
// Every process takes an ID in each tick, so two holders of one worker ID soon make the same.
const TICK_MS = 1000;
const layout = defineLayout({ tickMs: TICK_MS });

export type Member = ReturnType<Fleet['launch']>;

export class Fleet {
  readonly world: World;
  readonly store: SimulatedStore;
  readonly issued = new Set<bigint>();
  readonly members: Member[] = [];

  constructor(
    readonly subject: Subject,
    seed: number,
  ) {
    this.world = new World(Math.imul(seed, 2654435761));
    this.store = new (subject.Store ?? SimulatedStore)(this.world, this.pick([true, false]));
  }

  pick<T>(choices: T[]) {
    return choices[Math.floor(this.world.random() * choices.length)];
  }

  /** An old namespace: its first mark is long past, and crashes have left most records expired. */
  async age() {
    const first = await this.start();
    await this.world.finish(first.generator.close());
    this.world.time += 3_600_000;
    if (this.world.random() < 0.3) return;
    const value = JSON.stringify({ holder: 'gone', reservedUntil: START, host: 'app', pid: 1 });
    for (let workerId = LOWEST + 2; workerId < HIGHEST; workerId++) {
      this.store.records.set(`worker-0-${workerId}`, { value, version: 'old' });
    }
  }

  launch({
    leaseMs = this.pick([10_000, 60_000, 60_000, 600_000]),
    offset = this.pick([0, 0, -25_000, 25_000]),
    writeDelay = 0,
    lazy = false,
  } = {}) {
    const machine = Object.assign(new Machine(this.world), { offset, writeDelay });
    // The ranges overlap without being the same.
    const workerIdRange = [LOWEST + this.pick([0, 0, 1]), HIGHEST] as const;
    const store = this.store.from(machine);
    const { Generator, Released } = this.subject;
    const Version = Released && !lazy ? this.pick([Generator, Released]) : Generator;
    const generator = new Version(
      { store, workerIdRange, leaseMs, layout, ...(lazy && { lazy }) },
      machine,
    );
    generator.on('*', () => {});
    const member = { machine, generator, lastId: -1n, resting: false, started: generator.start() };
    member.started.catch(() => {});
    this.members.push(member);
    return member;
  }

  /** No process waits to start, whatever the store has just lost. */
  async start(options?: Parameters<Fleet['launch']>[0]) {
    const startedAt = this.world.time;
    const member = this.launch(options);
    await this.world.finish(member.started);
    if (this.world.time > startedAt) throw new Error('A new process had to wait.');
    return member;
  }

  async startThree(options?: Parameters<Fleet['launch']>[0]) {
    return [await this.start(options), await this.start(options), await this.start(options)];
  }

  /** Stops each, cleanly or not, and starts as many new ones. */
  async replace(old: Member[]) {
    for (const { generator, machine } of old) {
      if (this.pick([true, false])) await this.world.finish(generator.close());
      machine.crash();
    }
    return this.startThree();
  }

  /** The first cannot reach the store any more. The others can, some of them with lost replies. */
  cutOff([first, ...others]: Member[]) {
    first.machine.network = 'down';
    for (const { machine } of others) {
      machine.network = this.pick(['down', 'silent', 'up', 'losesSomeWriteReplies'] as const);
    }
  }

  /** Lets time pass while every running process takes IDs. */
  async work(seconds: number) {
    for (let second = 0; second < seconds; second++) {
      await this.world.pass(TICK_MS);
      for (const member of this.members) {
        if (member.machine.running && !member.resting) this.#takeId(member);
      }
    }
  }

  #takeId(member: Member) {
    let id;
    try {
      id = member.generator.nextId();
    } catch (error) {
      if (!(error instanceof SnowflakeError && error.unavailable)) throw error;
      const { state, counters } = member.generator.status();
      if (state === 'idle') return;
      const undisturbed =
        member.lastId >= 0n && counters.failedRenewals === 0 && !member.machine.wasPaused;
      if (undisturbed && member.machine.network === 'up' && error.code !== 'CLOSED') throw error;
      return;
    }
    if (this.issued.has(id)) throw new Error(`Duplicate ID ${id}`);
    if (id <= member.lastId) throw new Error(`ID ${id} went backwards`);
    this.issued.add((member.lastId = id));
  }
}
