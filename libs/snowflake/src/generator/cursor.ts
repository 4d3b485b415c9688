import type { Layout } from '../id/layout.js';

/** Walks the IDs of one tick. This is the hot path. */
export class Cursor {
  /** IDs left in the tick. */
  left = 0;

  /** The next ID and the step between IDs. V8 adds these as machine words, with no allocation. */
  readonly #words = new BigInt64Array(2);

  constructor(layout: Layout) {
    this.#words[1] = layout.compose(0, 0, 0, 1);
  }

  moveTo(firstId: bigint, count: number): void {
    this.#words[0] = firstId;
    this.left = count;
  }

  takeId(): bigint {
    const words = this.#words;
    const id = words[0];
    words[0] = id + words[1];
    this.left--;
    return id;
  }

  takeString(): string {
    return this.takeId().toString();
  }

  /** Appends to `ids` until it holds `count` or the tick is used up. */
  fill(ids: bigint[], count: number): void {
    while (ids.length < count && this.left > 0) ids.push(this.takeId());
  }
}
