/** Checks every ID of every process. It keeps runs of consecutive IDs, so its memory stays small. */
export class Audit {
  ids = 0;
  backwards = 0;
  readonly #runs: { first: bigint; last: bigint }[] = [];

  /** Adds all that one generator issued, in its order. */
  add(ids: BigInt64Array) {
    let run;
    for (const id of ids) {
      if (run && id <= run.last) this.backwards++;
      if (run && id === run.last + 1n) run.last = id;
      else this.#runs.push((run = { first: id, last: id }));
    }
    this.ids += ids.length;
  }

  duplicates() {
    let duplicates = 0;
    let highest = -1n;
    for (const { first, last } of this.#runs.sort((a, b) => Number(a.first - b.first))) {
      if (first <= highest) duplicates += Number((last < highest ? last : highest) - first) + 1;
      if (last > highest) highest = last;
    }
    return duplicates;
  }
}
