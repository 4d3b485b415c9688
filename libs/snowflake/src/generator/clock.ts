import { SnowflakeError } from '../id/error.js';
import type { Events } from '../lease/events.js';
import type { Host } from '../lease/host.js';
import { MAX_SKEW_MS } from '../lease/settings.js';

/** If the wall clock jumps by no more than this, IDs simply follow it. */
const MAX_STEP_MS = 1000;

/**
 * A range of wall-clock readings that need no check. A reading between these two times shows that
 * the clock has neither gone back nor leapt, so the hot path can skip the monotonic clock.
 */
export interface TrustedPeriod {
  /** The last reading that was trusted. Code that uses a later reading must record it here. */
  lastWall: number;
  trustedUntil: number;
}

/**
 * Gives the time for IDs. That is normally the wall clock. After a large jump of the wall clock,
 * the time continues on the monotonic clock, from the last moment at which the two agreed.
 *
 * A store that has a clock acts as referee: its time shows whether the jump was right. With no
 * referee, a jump forward is followed.
 */
export class Clock {
  rollbacks = 0;
  /** What is wrong with the wall clock, or undefined while it is trusted. */
  alarm: string | undefined;
  /** The wall clock has leapt forward, and the store has not been asked about it yet. */
  inDoubt = false;

  /** Wall time minus monotonic time, as of when the wall clock was last trusted. */
  #offset: number;
  /**
   * How far the store's clock last was from the trusted wall clock. Undefined until the store has
   * given a time, which some stores never do.
   */
  #skew: number | undefined;
  /** The offset of a jump that the store's clock has shown to be wrong. */
  #rejectedOffset = Infinity;

  constructor(
    private readonly host: Host,
    private readonly events: Events,
    private readonly period: TrustedPeriod,
  ) {
    this.#offset = host.wall() - host.monotonic();
  }

  /**
   * Checks the wall clock, extends the trusted period, and returns the time for IDs. The lease
   * keeper also calls it, at least twice a second.
   */
  now(wall: number = this.host.wall()): number {
    const monotonic = this.host.monotonic();
    const offset = wall - monotonic;
    const step = offset - this.#offset;
    const leapt = step > MAX_STEP_MS && this.#skew !== undefined;
    this.inDoubt = leapt && Math.abs(offset - this.#rejectedOffset) > MAX_STEP_MS;
    if (!leapt && step >= -MAX_STEP_MS) return this.#follow(wall, offset);

    this.period.trustedUntil = -Infinity;
    // If the process paused between reading the two clocks, that looks like a rollback too. So read
    // the wall clock again, and raise the alarm only if there was no such pause.
    if (!this.inDoubt && this.host.wall() - wall < MAX_STEP_MS) this.#raiseAlarm(step);
    return Math.floor(monotonic + this.#offset);
  }

  /** Trusts the wall clock from here on. */
  accept(): void {
    this.#offset = this.host.wall() - this.host.monotonic();
    this.now();
  }

  /**
   * Call this before a request to the store. Then pass the store's time to the function that it
   * returns, which decides whether to trust the wall clock.
   */
  askReferee(): (storeNow: number) => void {
    const wall = this.host.wall();
    const askedAt = this.host.monotonic();
    return (storeNow) => {
      // The store read its clock at some point during the request.
      const wallAtReply = wall + this.host.monotonic() - askedAt;
      const skew = Math.max(0, wall - storeNow, storeNow - wallAtReply);
      if (this.#skew === undefined && skew > MAX_SKEW_MS) throw skewError(wall, storeNow);

      const offset = wall - askedAt;
      const disputed = Math.abs(offset - this.#offset) > MAX_STEP_MS;
      const usualSkew = (this.#skew ?? MAX_SKEW_MS) + MAX_STEP_MS;
      const monotonicSkew = Math.abs(askedAt + this.#offset - storeNow);
      // Distrust a wall clock that has jumped only if it is now further from the store's clock than
      // it used to be, and further than the monotonic time is.
      if (disputed && skew > usualSkew && skew > monotonicSkew) {
        this.#rejectedOffset = offset;
      } else {
        this.#offset = offset;
        this.#skew = skew;
        this.#rejectedOffset = Infinity;
      }
      this.now();
    };
  }

  #follow(wall: number, offset: number): number {
    const { lastWall } = this.period;
    if (this.alarm) {
      this.alarm = undefined;
      this.events.emit('clockRecovered', 'The system clock is followed again.');
    } else if (wall < lastWall) {
      this.rollbacks++;
      this.events.emit('clockRollback', `The system clock went back ${lastWall - wall} ms.`);
    } else if (offset - this.#offset > MAX_STEP_MS) {
      this.events.emit('clockAlarm', uncheckedLeap(offset - this.#offset));
    }
    this.#offset = offset;
    this.period.lastWall = wall;
    this.period.trustedUntil = wall + MAX_STEP_MS;
    return wall;
  }

  #raiseAlarm(step: number): void {
    if (this.alarm) return;
    const size = `${Math.round(Math.abs(step))} ms`;
    const cause = step < 0 ? `went back ${size}` : `leapt ${size} and the store's clock did not`;
    this.alarm = `The system clock ${cause}. Check this host's time service (NTP).`;
    this.rollbacks++;
    this.events.emit('clockAlarm', this.alarm);
  }
}

function uncheckedLeap(stepMs: number): string {
  return (
    `The system clock leapt ${Math.round(stepMs)} ms, or the host slept. The store has no clock ` +
    'to check this, so IDs follow it. If the new time is wrong, correct it and restart with ' +
    'another worker ID: this one stays reserved until that time has come.'
  );
}

function skewError(wall: number, storeNow: number): SnowflakeError {
  return new SnowflakeError(
    'CLOCK_SKEW',
    `This host's clock (${new Date(wall).toJSON()}) and the lease store's ` +
      `(${new Date(storeNow).toJSON()}) differ by more than ${MAX_SKEW_MS / 1000} s. Set both ` +
      'with a time service (NTP).',
  );
}
