import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { performance } from 'node:perf_hooks';
import { clearTimeout, setTimeout } from 'node:timers';

/** @internal The clocks, timers and randomness that a generator uses. Simulations replace them. */
export interface Host {
  readonly name: string;
  readonly pid: number;
  /** Unix ms. It can jump either way. */
  wall(): number;
  /** Ms from an arbitrary start. It never goes back, but can stand still while a laptop sleeps. */
  monotonic(): number;
  random(): number;
  token(): string;
  /** Waits, and keeps the process alive. */
  sleep(ms: number): Promise<void>;
  /**
   * Runs `task` later, and returns a function that cancels it. A `background` task does not keep
   * the process alive.
   */
  schedule(ms: number, task: () => void, options?: { background: boolean }): () => void;
  /** Waits synchronously, blocking the event loop. */
  block(ms: number): void;
}

/** This many clock reads take several ms. The limit ends the spin even if the clock is frozen. */
const MAX_SPINS = 100_000;

/**
 * @internal The timers and the monotonic clock are imported, so that they keep working under Jest's
 * fake timers, which replace only the globals.
 */
export const systemHost: Host = {
  name: hostname(),
  pid: process.pid,
  wall: () => Date.now(),
  monotonic: () => performance.now(),
  random: () => Math.random(),
  token: () => randomUUID(),
  sleep: (ms) => new Promise((resolve) => setTimeout(resolve, ms)),
  schedule(ms, task, options) {
    const timer = setTimeout(task, ms);
    if (options?.background) timer.unref();
    return () => clearTimeout(timer);
  },
  block(ms) {
    if (ms > 1) return void Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
    // Spin, because a sleep this short would overshoot and waste the next millisecond's IDs.
    const start = Date.now();
    for (let spins = 0; spins < MAX_SPINS && Date.now() === start; spins++);
  },
};
