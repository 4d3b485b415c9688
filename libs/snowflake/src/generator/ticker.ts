import { SnowflakeError } from '../id/error.js';
import type { Grant } from '../lease/claim.js';
import type { Events } from '../lease/events.js';
import type { Host } from '../lease/host.js';
import type { LeaseKeeper } from '../lease/keeper.js';
import { lastSpentTick } from '../lease/safeguards.js';
import type { Clock } from './clock.js';
import type { Cursor } from './cursor.js';
import type { Settings } from './options.js';

/** Under `tiered`, a call waits for the clock to catch up if the rollback is shorter than this. */
const SHORT_ROLLBACK_MS = 5;
/** A clock that is this late in reaching its next tick counts as frozen. */
const FROZEN_MS = 20;
const YEAR_MS = 365 * 24 * 3600 * 1000;

/**
 * The slow path: moves the cursor to a new tick when the cursor cannot do so itself. It chooses a
 * tick that the clock, the rollback policy and the lease all allow. If there is none, it waits or
 * throws.
 */
export class Ticker {
  calls = 0;
  sequenceWaits = 0;

  #grant: Grant | undefined;
  /**
   * After this tick, warn that the layout is running out. Once that warning has been given, this
   * is the layout's last tick, after which `checkEnd` throws.
   */
  #lastQuietTick: number;

  constructor(
    private readonly settings: Settings,
    private readonly host: Host,
    private readonly clock: Clock,
    private readonly keeper: LeaseKeeper,
    private readonly cursor: Cursor,
    private readonly events: Events,
  ) {
    this.#lastQuietTick = settings.layout.lastTick - Math.ceil(YEAR_MS / settings.layout.tickMs);
  }

  get lastUsed(): number {
    return this.settings.layout.timeOf(this.cursor.tick);
  }

  /**
   * Gets the cursor ready to give an ID for the present time. Each value that it yields is a wait
   * in ms, which the caller can either block for or await.
   */
  *prepare(): Generator<number, void> {
    this.calls++;
    for (let waited = false; !this.#tryNewTick(waited); waited = true) {
      yield* this.#waitOutRollback();
      if (this.#tryNewTick(true) || this.cursor.left > 0) return;
      if (!waited) this.sequenceWaits++;
      if (yield* this.#waitOutTick()) return this.#advanceWithoutClock();
    }
  }

  /** Returns the reason why no ID can be issued now, or undefined if one can. */
  obstacle(): string | undefined {
    const { layout, clockRollback } = this.settings;
    try {
      this.#useCurrentGrant();
      const now = this.#now();
      this.checkEnd(layout.tickAt(now));
      if (clockRollback !== 'tiered') this.#rollbackPause(this.lastUsed - now, 0);
      return undefined;
    } catch (error) {
      return (error as SnowflakeError).message;
    }
  }

  #tryNewTick(afterWait: boolean): boolean {
    this.#useCurrentGrant();
    const tick = this.settings.layout.tickAt(this.#now());
    if (tick <= this.cursor.tick) return false;
    this.#open(tick, afterWait);
    return true;
  }

  #useCurrentGrant(): void {
    const { keeper, cursor } = this;
    const { grant } = keeper;
    if (!grant) throw keeper.lapse();
    if (grant === this.#grant) return;
    const { layout, datacenterId } = this.settings;
    this.#grant = grant;
    cursor.tick = lastSpentTick(layout.tickAt(grant.foundUntil), cursor.tick);
    cursor.setWorker(datacenterId, grant.workerId);
  }

  #now(): number {
    const { host, clock } = this;
    const wall = host.wall();
    const now = clock.now(wall);
    if (!clock.alarm || this.settings.clockRollback === 'tiered') return now;
    // `throw` and `wait` never switch to the monotonic clock. They issue nothing until the wall
    // clock is usable again.
    if (wall > now) throw new SnowflakeError('CLOCK_ROLLBACK', clock.alarm);
    if (wall >= this.lastUsed) clock.accept();
    return wall;
  }

  *#waitOutRollback(): Generator<number, void> {
    for (let waitedMs = 0; ;) {
      const pauseMs = this.#rollbackPause(this.lastUsed - this.#now(), waitedMs);
      if (pauseMs === 0) return;
      yield pauseMs;
      waitedMs += pauseMs;
    }
  }

  /** Waits for the clock to pass a tick that is used up. Returns true if the clock does not. */
  *#waitOutTick(): Generator<number, boolean> {
    const { layout, clockRollback } = this.settings;
    const { tick } = this.cursor;
    // Another waiting caller may move the cursor first, which ends this wait.
    for (let waitedMs = 0; tick === this.cursor.tick;) {
      const now = this.#now();
      const isBehind = now < this.lastUsed;
      if (layout.tickAt(now) > tick || (isBehind && clockRollback !== 'tiered')) break;
      // Wait a whole tick before giving up, so that heavy load cannot make the IDs' time run faster
      // than the clock.
      if (waitedMs >= layout.tickMs + (isBehind ? 0 : FROZEN_MS)) return true;
      const pauseMs = Math.min(layout.timeOf(tick + 1) - now, layout.tickMs);
      yield pauseMs;
      waitedMs += pauseMs;
    }
    return false;
  }

  #advanceWithoutClock(): void {
    if (this.settings.clockRollback !== 'tiered') throw clockStalled();
    this.#useCurrentGrant();
    this.#open(this.cursor.tick + 1, true);
  }

  /**
   * How long to wait for a clock that is behind the last ID. 0 means that there is no wait, and IDs
   * continue in the last tick.
   */
  #rollbackPause(behindMs: number, waitedMs: number): number {
    const { clockRollback, maxWaitMs } = this.settings;
    if (behindMs <= 0) return 0;
    if (clockRollback === 'tiered') return behindMs + waitedMs < SHORT_ROLLBACK_MS ? behindMs : 0;
    if (clockRollback === 'wait' && behindMs + waitedMs <= maxWaitMs) return behindMs;
    throw new SnowflakeError(
      'CLOCK_ROLLBACK',
      `The system clock is ${behindMs} ms behind the last ID. IDs resume when it has caught up; ` +
        `clockRollback: 'tiered' would go on without it.`,
    );
  }

  #open(tick: number, afterWait: boolean): void {
    const { layout } = this.settings;
    const { keeper, cursor } = this;
    this.checkEnd(tick);
    if (!keeper.covers(layout.timeOf(tick))) throw keeper.lapse();
    // After a wait, demand is high, so skip any random start. The tick's whole sequence is needed,
    // and a whole sequence spreads evenly over shards anyway.
    cursor.moveTo(tick, afterWait);
    const reservedUntil = keeper.grant?.reservedUntil ?? -Infinity;
    cursor.reservedUntil = Math.min(reservedUntil, layout.timeOf(this.#lastQuietTick));
  }

  /** Warns a year before the timestamp field is full, and throws once it is. */
  checkEnd(tick: number): void {
    const { layout } = this.settings;
    if (tick <= this.#lastQuietTick) return;
    const end = `The layout's timestamp field is full on ${layout.endsAt.toJSON()}.`;
    const message = `${end} Move to a layout with more timestamp bits or a longer tick.`;
    if (tick > layout.lastTick) throw new SnowflakeError('LAYOUT_EXHAUSTED', message);
    this.#lastQuietTick = layout.lastTick;
    this.events.emit('layoutEnding', message);
  }
}

function clockStalled(): SnowflakeError {
  return new SnowflakeError(
    'CLOCK_STALLED',
    'The sequence is used up and the system clock stands still. Under fake timers, advance them ' +
      "or use clockRollback: 'tiered'.",
  );
}
