// Machines on simulated time. Nothing here is real but the microtask queue.
import type { Host } from '../../libs/snowflake/src/lease/host.js';

export const START = Date.UTC(2026, 0, 1);

const settle = () => new Promise((resolve) => setImmediate(resolve));

export class World {
  /** True time, in ms since START. */
  time = 0;
  #tasks: { at: number; run: () => void }[] = [];
  #seed: number;

  constructor(seed = 1) {
    this.#seed = seed >>> 0;
  }

  random() {
    this.#seed = (Math.imul(this.#seed, 1664525) + 1013904223) >>> 0;
    return this.#seed / 2 ** 32;
  }

  after(ms: number, run: () => void) {
    const task = { at: this.time + ms, run };
    this.#tasks.splice(this.#tasks.findLastIndex(({ at }) => at <= task.at) + 1, 0, task);
  }

  async pass(ms: number) {
    const end = this.time + ms;
    await settle();
    while (this.#tasks.length > 0 && this.#tasks[0].at <= end) {
      const task = this.#tasks.shift()!;
      this.time = Math.max(this.time, task.at);
      task.run();
      await settle();
    }
    this.time = Math.max(this.time, end);
  }

  /** Lets time pass until `work` has settled. */
  async finish<T>(work: Promise<T>): Promise<T> {
    let settled = false;
    const mark = () => (settled = true);
    work.then(mark, mark);
    for (await this.pass(0); !settled;) {
      if (this.time > 1e11 || this.#tasks.length === 0) throw new Error('It never finishes.');
      await this.pass(Math.max(0, this.#tasks[0].at - this.time));
    }
    return work;
  }
}

export type Network = 'up' | 'down' | 'silent' | 'losesWriteReplies' | 'losesSomeWriteReplies';

/** One process. All have one name and PID, as containers do. */
export class Machine implements Host {
  readonly name = 'app';
  readonly pid = 1;
  /** How far the wall clock is from true time. */
  offset = 0;
  frozenWall: number | undefined;
  network: Network = 'up';
  connectDelay = 0;
  requestDelay = 0;
  writeDelay = 0;
  replyDelay = 0;
  #wakesAt = 0;
  #sleptMs = 0;

  constructor(readonly world: World) {}

  get running() {
    return this.world.time >= this.#wakesAt;
  }

  get wasPaused() {
    return this.#wakesAt > 0;
  }

  /** As SIGSTOP: both clocks run on. */
  pause(ms: number) {
    this.#wakesAt = Math.max(this.#wakesAt, this.world.time + ms);
  }

  /** As a laptop's lid: the monotonic clock stands still. */
  suspend(ms: number) {
    if (!this.running) return;
    this.pause(ms);
    this.#sleptMs += ms;
  }

  crash() {
    this.#wakesAt = Infinity;
  }

  wall() {
    return this.frozenWall ?? START + this.world.time + this.offset;
  }

  monotonic() {
    return this.world.time - this.#sleptMs;
  }

  random() {
    return this.world.random();
  }

  token() {
    return String(this.world.random());
  }

  sleep(ms: number) {
    return new Promise<void>((resolve) => this.schedule(Math.max(1, ms), resolve));
  }

  schedule(ms: number, task: () => void) {
    let cancelled = false;
    const run = () => {
      if (cancelled || this.#wakesAt === Infinity) return;
      if (this.running) task();
      else this.world.after(this.#wakesAt - this.world.time, run);
    };
    this.world.after(Math.ceil(ms), run);
    return () => void (cancelled = true);
  }

  block(ms: number) {
    this.world.time += ms;
  }
}
