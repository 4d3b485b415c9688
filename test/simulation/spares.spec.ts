import { expect, it } from '@jest/globals';
import { MINUTE, rig } from './rig.js';
import { START } from './world.js';

const partOf = ({ ids }: { ids: { status(): { workerId?: number } } }) =>
  ids.status().workerId! % 3;

it('claims from the spares for 11 minutes after each new mark, and from home otherwise', async () => {
  const { world, store, start } = rig();
  const parts = [partOf(await start())];
  for (const passMs of [11 * MINUTE - 1, 1]) {
    await world.pass(passMs);
    parts.push(partOf(await start()));
  }
  for (const _ of [1, 2]) {
    store.restart();
    parts.push(partOf(await start()));
  }
  expect(parts).toEqual([1, 1, 0, 2, 1]);
});

it.each(['tiered', 'throw'] as const)(
  'moves a holder home with no error or step back (%s), and releases its old worker ID',
  async (clockRollback) => {
    const { world, store, start } = rig();
    const holder = await start({ clockRollback });
    const old = holder.ids.status().workerId;
    holder.machine.replyDelay = 70;
    await world.pass(11 * MINUTE - 1000);
    for (let last = 0n, step = 0; step < 1500; step++) {
      await world.pass(10);
      expect(last).toBeLessThan((last = holder.ids.nextId()));
    }
    expect(partOf(holder)).toBe(0);
    expect(JSON.parse(store.records.get(`worker-0-${old}`)!.value).holder).toBeNull();
    expect(holder.events).toEqual(['leaseReleased']);
  },
);

it.each(['vanished', 'gone back', 'gone back to an earlier holder'])(
  'keeps a worker ID whose record has %s',
  async (loss) => {
    const { world, store, start } = rig();
    const options = { workerIdRange: [0, 2] } as const;
    await world.finish((await start(options)).ids.close());
    const earlier = store.backUp();
    const { ids, events } = await start(options);
    const own = store.backUp();
    await world.pass(30_000);
    store.restore(loss === 'vanished' ? new Map() : loss === 'gone back' ? own : earlier);
    await world.pass(2 * MINUTE);
    expect(ids.decode(ids.nextId()).workerId).toBe(1);
    expect(events).toEqual(['storeLostWrites']);
  },
);

it('notices nothing of a plain restart', async () => {
  const { world, store, start } = rig();
  const { ids, events } = await start();
  const { workerId } = ids.status();
  store.restart();
  await world.pass(5 * MINUTE);
  expect([ids.status().workerId, events]).toEqual([workerId, []]);
});

it('gives a fixed worker ID back at once after a long outage and a restart', async () => {
  const { world, store, start } = rig();
  const { ids, machine } = await start({ workerId: 4 });
  machine.network = 'losesWriteReplies';
  await world.pass(MINUTE);
  store.restart();
  machine.network = 'up';
  const [id] = await world.finish(ids.nextIdsAsync(1));
  expect(ids.decode(id).workerId).toBe(4);
});

it('warns once when its part of the pool is full, and moves when there is room', async () => {
  const { world, start } = rig();
  const options = { workerIdRange: [0, 2] } as const;
  const crowd = [await start(options), await start(options), await start(options)];
  await world.pass(30 * MINUTE);
  expect(crowd.map(({ events }) => events)).toEqual(crowd.map(() => ['poolCrowded']));
  const [atHome, stays, leaves] = crowd.sort((a, b) => partOf(a) - partOf(b));
  await world.finish(Promise.all([atHome.ids.close(), leaves.ids.close()]));
  await world.pass(11 * MINUTE);
  expect(partOf(stays)).toBe(0);
});

it.each([
  ['a fixed worker ID', true, [{ workerId: 0 }, { workerId: 2 }]],
  ['a store with no mark', false, [{ workerIdRange: [0, 1] }, { workerIdRange: [0, 1] }]],
] as const)('neither warns nor moves with %s', async (_name, storeHasMark, [first, second]) => {
  const { world, start } = rig({ storeHasMark });
  const crowd = [await start(first), await start(second)];
  await world.pass(30 * MINUTE);
  expect(crowd.flatMap(({ events }) => events)).toEqual([]);
});

it.each([true, false])(
  'reuses the expired records of a wide pool (the store has a mark: %s)',
  async (storeHasMark) => {
    const { store, start } = rig({ storeHasMark });
    const value = JSON.stringify({ holder: 'gone', reservedUntil: START - 2 * MINUTE });
    for (let id = 0; id < 4000; id++) store.records.set(`worker-0-${id}`, { value, version: '' });
    for (let crash = 0; crash < 20; crash++) {
      const { ids, machine } = await start({ layout: 'sonyflake' });
      expect(ids.status().workerId).toBeLessThan(4000);
      machine.crash();
    }
  },
);
