import { SnowflakeError } from '../id/error.js';
import type { Grant } from '../lease/claim.js';
import type { Host } from '../lease/host.js';
import type { LeaseKeeper } from '../lease/keeper.js';
import { lastSpentTick } from '../lease/safeguards.js';
import type { Clock } from './clock.js';
import type { Cursor } from './cursor.js';
import type { Events } from './events.js';
import type { Settings } from './options.js';

/** Under `tiered`, a smaller rollback is waited out. */
const SHORT_ROLLBACK_MS = 5;
/** A clock that is this late for its next tick is frozen. */
const FROZEN_MS = 20;
const YEAR_MS = 365 * 24 * 3600 * 1000;

interface Parts {
  host: Host;
  clock: Clock;
  keeper: LeaseKeeper;
  cursor: Cursor;
  events: Events;
}

/** Chooses the tick that IDs come from, as the clock, the rollback policy and the lease allow. */
export class Ticker {
  sequenceWaits = 0;

  readonly #settings: Settings;
  readonly #parts: Parts;
  readonly #sequenceSize: number;
  #grant: Grant | undefined;
  /** The cursor's tick. No earlier one is ever used again. */
  #tick = -1;
  #idsOffered = 0;
  #endAnnounced = false;

  constructor(settings: Settings, parts: Parts) {
    this.#settings = settings;
    this.#parts = parts;
    this.#sequenceSize = 2 ** settings.layout.sequenceBits;
  }

  get lastUsed(): number {
    return this.#settings.layout.timeOf(this.#tick);
  }

  get idsIssued(): number {
    return this.#idsOffered - this.#parts.cursor.left;
  }

  /** The usual case: the clock has moved on, and the cursor moves to its tick. */
  tryNewTick(wall: number, afterWait = false): boolean {
    const grant = this.#currentGrant();
    const tick = this.#settings.layout.tickAt(this.#now(wall));
    if (tick <= this.#tick) return false;
    this.#open(tick, grant, afterWait);
    return true;
  }

  /** Yields the waits, in ms, after which the cursor has an ID for the present time. */
  *prepare(): Generator<number, void> {
    const { host, cursor } = this.#parts;
    for (let waited = false; !this.tryNewTick(host.wall(), waited); waited = true) {
      yield* this.#waitOutRollback();
      if (this.tryNewTick(host.wall(), true) || cursor.left > 0) return;
      if (!waited) this.sequenceWaits++;
      if (yield* this.#waitOutTick()) return this.#advanceWithoutClock();
    }
  }

  /** Why the clock allows no ID now, if that is so. */
  obstacle(): string | undefined {
    const { layout, clockRollback } = this.#settings;
    try {
      this.#currentGrant();
      const now = this.#now();
      this.checkEnd(layout.tickAt(now));
      if (clockRollback !== 'tiered') this.#rollbackPause(this.lastUsed - now, 0);
      return undefined;
    } catch (error) {
      return (error as SnowflakeError).message;
    }
  }

  /** Takes the rest of the tick away from the cursor. */
  endTick(): void {
    this.#idsOffered = this.idsIssued;
    this.#parts.cursor.left = 0;
  }

  #currentGrant(): Grant {
    const { grant } = this.#parts.keeper;
    if (!grant) throw this.#parts.keeper.lapse();
    if (grant !== this.#grant) {
      this.#grant = grant;
      this.#tick = lastSpentTick(this.#settings.layout.tickAt(grant.foundUntil), this.#tick);
      this.endTick();
    }
    return grant;
  }

  #now(wall = this.#parts.host.wall()): number {
    const { clock } = this.#parts;
    const now = clock.now(wall);
    if (!clock.alarm || this.#settings.clockRollback === 'tiered') return now;
    // The other policies never leave the wall clock: they refuse until it is usable.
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

  /** Waits for the tick after one that is used up. True if the clock does not get there. */
  *#waitOutTick(): Generator<number, boolean> {
    const { layout, clockRollback } = this.#settings;
    const tick = this.#tick;
    // Another caller that waits can move the cursor on first.
    for (let waitedMs = 0; tick === this.#tick;) {
      const now = this.#now();
      const isBehind = now < this.lastUsed;
      if (layout.tickAt(now) > tick || (isBehind && clockRollback !== 'tiered')) break;
      // Never less than a tick, so that load cannot race the IDs' time ahead of the clock.
      if (waitedMs >= layout.tickMs + (isBehind ? 0 : FROZEN_MS)) return true;
      const pauseMs = Math.min(layout.timeOf(tick + 1) - now, layout.tickMs);
      yield pauseMs;
      waitedMs += pauseMs;
    }
    return false;
  }

  #advanceWithoutClock(): void {
    if (this.#settings.clockRollback !== 'tiered') throw clockStalled();
    const grant = this.#currentGrant();
    this.#open(this.#tick + 1, grant, true);
  }

  /** How long to wait for a clock that is behind the last ID. With 0, the last tick goes on. */
  #rollbackPause(behindMs: number, waitedMs: number): number {
    const { clockRollback, maxWaitMs } = this.#settings;
    if (behindMs <= 0) return 0;
    if (clockRollback === 'tiered') return behindMs + waitedMs < SHORT_ROLLBACK_MS ? behindMs : 0;
    if (clockRollback === 'wait' && behindMs + waitedMs <= maxWaitMs) return behindMs;
    throw new SnowflakeError(
      'CLOCK_ROLLBACK',
      `The system clock is ${behindMs} ms behind the last ID. IDs resume when it has caught up; ` +
        `clockRollback: 'tiered' would go on without it.`,
    );
  }

  #open(tick: number, grant: Grant, afterWait: boolean): void {
    const { layout, datacenterId, sequenceStart } = this.#settings;
    const { host, keeper, cursor } = this.#parts;
    this.checkEnd(tick);
    if (!keeper.covers(layout.timeOf(tick))) throw keeper.lapse();

    const size = this.#sequenceSize;
    // After a wait, demand is high: the whole sequence is needed, and it spreads evenly anyway.
    const first = sequenceStart === 'random' && !afterWait ? Math.floor(host.random() * size) : 0;
    this.#idsOffered = this.idsIssued + size - first;
    this.#tick = tick;
    cursor.moveTo(layout.compose(tick, datacenterId, grant.workerId, first), size - first);
  }

  /** Warns a year before the timestamp field is full, and throws once it is. */
  checkEnd(tick: number): void {
    const { layout } = this.#settings;
    if ((layout.lastTick - tick) * layout.tickMs > YEAR_MS) return;
    const end = `The layout's timestamp field is full on ${layout.endsAt.toJSON()}.`;
    const message = `${end} Move to a layout with more timestamp bits or a longer tick.`;
    if (tick > layout.lastTick) throw new SnowflakeError('LAYOUT_EXHAUSTED', message);
    if (!this.#endAnnounced) this.#parts.events.emit('layoutEnding', message);
    this.#endAnnounced = true;
  }
}

function clockStalled(): SnowflakeError {
  return new SnowflakeError(
    'CLOCK_STALLED',
    'The sequence is used up and the system clock stands still. Under fake timers, advance them ' +
      "or use clockRollback: 'tiered'.",
  );
}
