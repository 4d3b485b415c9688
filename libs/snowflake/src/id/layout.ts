import { invalidArgument, SnowflakeError } from './error.js';
import { bitsAt, highHalf, loadBigInt, loadDecimal, lowHalf } from './halves.js';
import { type LayoutOptions, type LayoutSpec, toLayoutSpec } from './layout-spec.js';
import { show } from './show.js';
import { type Instant, MAX_UNIX_MS, toUnixMs } from './time.js';
import { invalidId, MAX_ID, toId } from './to-id.js';

export type { LayoutOptions, LayoutSpec };

export interface DecodedId {
  /** Unix ms. */
  timestamp: number;
  datacenterId: number;
  workerId: number;
  sequence: number;
}

export type IdFields = Partial<Omit<DecodedId, 'timestamp'>> & { timestamp: Instant };

/** The position of the lowest bit of each field. */
export type Shifts = Readonly<Record<keyof DecodedId, number>>;

/** Makes a layout of your own. Fields that you leave out are as in `layouts.twitter`. */
export function defineLayout(options: LayoutOptions = {}): Layout {
  return new Layout(toLayoutSpec(options));
}

/** How the bits of an ID are divided. Spreading a layout gives just its `LayoutSpec` fields. */
export class Layout implements LayoutSpec {
  readonly timestampBits!: number;
  readonly datacenterBits!: number;
  readonly workerBits!: number;
  readonly sequenceBits!: number;
  readonly tickMs!: number;
  readonly epoch!: number;
  readonly order!: LayoutSpec['order'];
  readonly #shifts: Shifts;
  readonly #lastTick: number;
  readonly #ticksPerHigh: number;
  readonly #ticksPerLow: number;

  /** @internal */
  constructor(spec: LayoutSpec) {
    Object.assign(this, spec);
    this.#shifts = shiftsOf(spec);
    const shift = this.#shifts.timestamp;
    // A layout ends before an ID would need the top bit, and before `Date` runs out.
    const ticks = 2 ** Math.min(spec.timestampBits, 63 - shift);
    this.#lastTick = Math.min(ticks, this.tickAt(MAX_UNIX_MS)) - 1;
    this.#ticksPerHigh = 2 ** (32 - shift);
    this.#ticksPerLow = 2 ** -shift;
    Object.freeze(this);
  }

  /** @internal */
  get shifts(): Shifts {
    return this.#shifts;
  }

  /** @internal */
  get lastTick(): number {
    return this.#lastTick;
  }

  /** The first instant at which no ID can be made. */
  get endsAt(): Date {
    return new Date(this.timeOf(this.#lastTick + 1));
  }

  /** The highest ID that can be issued. It is below 2^63. */
  get maxId(): bigint {
    return this.#firstIdOf(this.#lastTick + 1) - 1n;
  }

  /** @internal */
  tickAt(unixMs: number): number {
    return Math.floor((unixMs - this.epoch) / this.tickMs);
  }

  /** @internal The Unix ms at which a tick starts. */
  timeOf(tick: number): number {
    return this.epoch + tick * this.tickMs;
  }

  /** The reverse of `decode`. Fields default to 0. Nothing checks that the ID is unique. */
  compose({ timestamp, datacenterId = 0, workerId = 0, sequence = 0 }: IdFields): bigint {
    // A number skips the check for Unix seconds, since `decode` can give a timestamp that small.
    const tick = this.tickAt(typeof timestamp === 'number' ? timestamp : toUnixMs(timestamp));
    if (!(tick >= 0 && tick <= this.#lastTick)) {
      const period = `${new Date(this.epoch).toISOString()} to ${this.endsAt.toISOString()}`;
      throw new SnowflakeError(
        'INVALID_TIME',
        `timestamp is outside this layout, which runs from ${period}. Give a Date or Unix milliseconds in that period, or use another epoch.`,
      );
    }
    checkField('datacenterId', datacenterId, this.datacenterBits);
    checkField('workerId', workerId, this.workerBits);
    checkField('sequence', sequence, this.sequenceBits);
    return this.join(tick, datacenterId, workerId, sequence);
  }

  /** @internal Joins fields without checking that they fit. */
  join(tick: number, datacenterId: number, workerId: number, sequence: number): bigint {
    return (
      this.#firstIdOf(tick) |
      (BigInt(datacenterId) << BigInt(this.#shifts.datacenterId)) |
      (BigInt(workerId) << BigInt(this.#shifts.workerId)) |
      (BigInt(sequence) << BigInt(this.#shifts.sequence))
    );
  }

  decode(id: bigint | string): DecodedId {
    if (typeof id === 'bigint' && BigInt.asUintN(64, id) === id) loadBigInt(id);
    else if (typeof id !== 'string' || !loadDecimal(id)) loadBigInt(toId(id));
    const tick =
      Math.floor(highHalf() * this.#ticksPerHigh) + ((lowHalf() * this.#ticksPerLow) | 0);
    if (tick > this.#lastTick) throw this.#tooLarge(id);
    const shifts = this.#shifts;
    return {
      timestamp: this.timeOf(tick),
      datacenterId: bitsAt(shifts.datacenterId, this.datacenterBits),
      workerId: bitsAt(shifts.workerId, this.workerBits),
      sequence: bitsAt(shifts.sequence, this.sequenceBits),
    };
  }

  /**
   * The lowest ID that any worker can make at this time. Before the epoch it is 0. After the
   * layout's end it is `maxId + 1`, but at most the highest Postgres `bigint`.
   */
  minIdAt(time: Instant): bigint {
    const id = this.#boundOf(this.tickAt(toUnixMs(time)));
    return id > MAX_ID ? MAX_ID : id;
  }

  /**
   * The highest ID that any worker can make at this time. Before the epoch it is -1, which is below
   * every ID. After the layout's end it is `maxId`.
   */
  maxIdAt(time: Instant): bigint {
    return this.#boundOf(this.tickAt(toUnixMs(time)) + 1) - 1n;
  }

  #boundOf(tick: number): bigint {
    return this.#firstIdOf(Math.min(Math.max(tick, 0), this.#lastTick + 1));
  }

  #firstIdOf(tick: number): bigint {
    return BigInt(tick) << BigInt(this.#shifts.timestamp);
  }

  #tooLarge(id: bigint | string): Error {
    return invalidId(id, `it is too large. IDs of this layout run from 0 to ${this.maxId}`);
  }
}

function checkField(name: string, value: number, bits: number): void {
  if (Number.isInteger(value) && value >= 0 && value < 2 ** bits) return;
  throw invalidArgument(
    `${name} must be an integer from 0 to ${2 ** bits - 1} on this layout, not ${show(value)}.`,
  );
}

function shiftsOf({ datacenterBits, workerBits, sequenceBits, order }: LayoutSpec): Shifts {
  const workerId = order === 'worker-sequence' ? sequenceBits : 0;
  return Object.freeze({
    timestamp: datacenterBits + workerBits + sequenceBits,
    datacenterId: workerId + workerBits,
    workerId,
    sequence: order === 'worker-sequence' ? 0 : datacenterBits + workerBits,
  });
}
