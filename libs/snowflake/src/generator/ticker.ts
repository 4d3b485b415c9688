import { SnowflakeError } from '../id/error.js';
import type { Host } from '../lease/host.js';
import type { LeaseKeeper } from '../lease/keeper.js';
import type { Grant } from '../lease/lease.js';
import { lastSpentTick } from '../lease/safeguards.js';
import type { Clock } from './clock.js';
import type { Cursor } from './cursor.js';
import type { Events } from './events.js';
import type { Settings } from './options.js';

/** Under `tiered`, a smaller rollback is waited out. */
const SHORT_ROLLBACK_MS = 5;
/** A clock that shows one value for this long is frozen. */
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

  /** The usual case of `prepare`, at a part of its cost: the clock has moved on to a new tick. */
  tryNewTick(wall: number): boolean {
    const grant = this.#currentGrant();
    const tick = this.#settings.layout.tickAt(this.#now(wall));
    if (tick <= this.#tick) return false;
    this.#open(tick, grant, false);
    return true;
  }

  /** Yields the waits, in ms, after which the cursor has an ID for the present time. */
  *prepare(): Generator<number, void> {
    const { layout, clockRollback } = this.#settings;
    const { cursor } = this.#parts;
    // In all; on the present tick, which other waiters can move; and with the clock unchanged.
    const waited = { ms: 0, onTickMs: 0, stillMs: 0 };
    for (let last = { tick: NaN, now: NaN }; ;) {
      const grant = this.#currentGrant();
      const now = this.#now();
      const tick = layout.tickAt(now);
      if (tick > this.#tick) return this.#open(tick, grant, waited.ms > 0);
      if (this.#tick !== last.tick) waited.onTickMs = 0;
      if (now !== last.now) waited.stillMs = 0;
      last = { tick: this.#tick, now };

      const behindMs = this.lastUsed - now;
      let pauseMs = this.#rollbackPause(behindMs, waited.ms);
      if (pauseMs === 0) {
        if (cursor.left > 0) return;
        if (waited.ms === 0) this.sequenceWaits++;
        // The logical clock takes one tick for each tick waited, so load cannot race it ahead.
        if (behindMs > 0 ? waited.onTickMs >= layout.tickMs : waited.stillMs > FROZEN_MS) {
          if (clockRollback !== 'tiered') throw clockStalled();
          return this.#open(this.#tick + 1, grant, true);
        }
        pauseMs = Math.min(layout.timeOf(this.#tick + 1) - now, layout.tickMs);
      }
      yield pauseMs;
      waited.ms += pauseMs;
      waited.onTickMs += pauseMs;
      waited.stillMs += pauseMs;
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
