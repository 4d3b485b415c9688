// Requests that never pause, and the rows that their replies promised.
import { expect } from '@jest/globals';
import { eventually } from '../../support/processes.js';
import { rowsOf } from './page.js';
import type { Copy } from '../../support/guide-app.js';

/** Each copy adds an order, and then renames or deletes an earlier one, whoever made it. */
export function traffic(url: string, cleanUp: (step: () => unknown) => void) {
  const names = new Map<string, string>();
  const untouched: string[] = [];
  let count = 0;

  async function add(copy: Copy) {
    const name = `order ${++count}`;
    const id = String(await copy.add(name));
    expect(names.has(id)).toBe(false);
    names.set(id, name);
    untouched.push(id);
  }

  async function change(copy: Copy) {
    if (untouched.length < 3) return;
    const id = untouched.shift()!;
    if (++count % 3 === 0) {
      expect(await copy.remove(id)).toMatchObject({ affected: 1 });
      names.delete(id);
    } else {
      await copy.rename(id, `${names.get(id)}, renamed`);
      names.set(id, `${names.get(id)}, renamed`);
    }
  }

  /** Any failure ends the run, unless its message is `tolerated`. */
  function run(copy: Copy) {
    const state = { isRunning: true, rounds: 0, tolerated: undefined as RegExp | undefined };
    function tolerate(error: Error) {
      if (!state.tolerated?.test(error.message)) throw error;
    }
    const loop = (async () => {
      for (; state.isRunning; state.rounds++) {
        await add(copy).catch(tolerate);
        await change(copy).catch(tolerate);
      }
    })();
    // `goesOn` and `stop` report a failure.
    const ended = loop.catch(() => {});
    cleanUp(() => ((state.isRunning = false), ended));
    return Object.assign(state, {
      goesOn() {
        const goal = state.rounds + 8;
        return Promise.race([loop, eventually(() => expect(state.rounds).toBeGreaterThan(goal))]);
      },
      stop: () => ((state.isRunning = false), loop),
    });
  }

  /** Every order is stored once, under its own ID and with one item. It gives the IDs, oldest first. */
  async function expectAllStored() {
    const rows = await rowsOf(
      url,
      'SELECT orders.id, name, order_id FROM orders LEFT JOIN items ON order_id = orders.id ORDER BY items.id',
    );
    const stored = rows.map((row) => [row.id, row.name, row.order_id].join());
    expect(stored.sort()).toEqual([...names].map(([id, name]) => [id, name, id].join()).sort());
    return rows.map(({ id }) => String(id));
  }

  return { run, expectAllStored };
}
