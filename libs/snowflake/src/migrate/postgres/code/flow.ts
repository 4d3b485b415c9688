// The places that a value can be in, and how a key gets from one to another.
import type { Column } from '../columns.js';

/** Why an object needs an edit. */
export interface Finding {
  description: string;
  problem: string;
  /** A column that meets a key there, but is not being moved. */
  column?: Column;
}

/** A column, a variable, a parameter or a cast. It has a finding if a new ID would not fit it. */
export interface Place {
  finding?: Finding;
  isText?: boolean;
}

/** One place stands for every column that is moved. */
export const KEY: Place = {};

export class Flow {
  readonly #targets = new Map<Place, Place[]>();
  readonly #origins = new Map<Place, Place[]>();
  readonly #comparedWith = new Map<Place, Place[]>();

  assign(targets: Place[], values: Place[]): void {
    for (const value of values) append(this.#targets, value, ...targets);
    for (const target of targets) append(this.#origins, target, ...values);
  }

  compare(left: Place[], right: Place[]): void {
    for (const place of left) append(this.#comparedWith, place, ...right);
    for (const place of right) append(this.#comparedWith, place, ...left);
  }

  /**
   * What is wrong with the places that hold a key. A place that is stored as a key, or compared
   * with one, needs keys from all its origins. One that merely gets a key may get other values too.
   */
  findings(): Finding[] {
    const [holding, needing] = [new Set<Place>(), new Set<Place>()];
    const pending: [Place, Set<Place>][] = [[KEY, needing]];
    for (const [place, role] of pending) {
      if (role.has(place)) continue;
      role.add(place);
      const [getting, giving] =
        role === needing
          ? [[place], this.#origins.get(place)]
          : [this.#targets.get(place), this.#comparedWith.get(place)];
      for (const next of getting ?? []) pending.push([next, holding]);
      for (const next of giving ?? []) pending.push([next, needing]);
    }
    return [...holding].flatMap(({ finding }) => finding ?? []);
  }
}

export function append<Key, Item>(lists: Map<Key, Item[]>, key: Key, ...items: Item[]): void {
  if (!lists.has(key)) lists.set(key, []);
  lists.get(key)!.push(...items);
}
