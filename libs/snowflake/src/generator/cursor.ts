import type { Layout } from '../id/layout.js';

const ZERO = 48;
const NINE = 57;

/** Walks the IDs of one tick. This is the hot path. */
export class Cursor {
  /** IDs left in the tick. */
  left = 0;

  /** The next ID and the step between IDs. V8 adds these as machine words, with no allocation. */
  readonly #words = new BigInt64Array(2);
  readonly #stepsByOne: boolean;
  /** The character codes of the last string. Counting them up is faster than `toString()`. */
  #digits: number[] = [];
  /** The value of `left` at which the next ID is the one after `digits`. */
  #digitsFitAt = -1;

  constructor(layout: Layout) {
    this.#words[1] = layout.compose(0, 0, 0, 1);
    this.#stepsByOne = this.#words[1] === 1n;
  }

  moveTo(firstId: bigint, count: number): void {
    this.#words[0] = firstId;
    this.left = count;
    this.#digitsFitAt = -1;
  }

  takeId(): bigint {
    const words = this.#words;
    const id = words[0];
    words[0] = id + words[1];
    this.left--;
    return id;
  }

  takeString(): string {
    if (this.left !== this.#digitsFitAt || !countUp(this.#digits))
      return this.#spell(this.takeId());
    this.takeId();
    this.#digitsFitAt = this.left;
    return String.fromCharCode(...this.#digits);
  }

  /** Appends to `ids` until it holds `count` or the tick is used up. */
  fill(ids: bigint[], count: number): void {
    while (ids.length < count && this.left > 0) ids.push(this.takeId());
  }

  #spell(id: bigint): string {
    const text = id.toString();
    if (this.#stepsByOne) {
      this.#digits = [];
      for (let at = 0; at < text.length; at++) this.#digits.push(text.charCodeAt(at));
      this.#digitsFitAt = this.left;
    }
    return text;
  }
}

/** Adds one to a decimal number. False if that takes another digit. */
function countUp(digits: number[]): boolean {
  for (let at = digits.length - 1; at >= 0; at--) {
    if (digits[at]++ !== NINE) return true;
    digits[at] = ZERO;
  }
  return false;
}
