import { expect, it } from '@jest/globals';
import { defineLayout } from '../../libs/snowflake/src/id/layout.js';
import { MINUTE, rig } from './rig.js';
import { START } from './world.js';

it.each([
  ['a store with a mark', true, {}, 1023],
  ['a store with no mark', false, {}, 1023],
  ['a datacenter', true, { datacenterId: 3 }, 31],
])('is left free in %s, though all others are taken', async (_, storeHasMark, more, highest) => {
  const { world, start } = rig({ storeHasMark });
  const options = { ...more, workerIdRange: [highest - 3, highest] } as const;
  const crowd = [await start(options), await start(options), await start(options)];
  await world.pass(30 * MINUTE);
  const distances = crowd.map(({ ids }) => highest - ids.status().workerId!);
  expect(new Set(distances)).toEqual(new Set([1, 2, 3]));
  await expect(start(options)).rejects.toThrow(
    new RegExp(`to ${highest - 1} .* taken, and ${highest} is kept for next_id`),
  );
});

it.each([1000, 5 * MINUTE])('is not taken over %d ms after its record expired', async (agoMs) => {
  const { store, start } = rig();
  const options = { workerIdRange: [1022, 1023] } as const;
  const value = JSON.stringify({ holder: 'gone', reservedUntil: START - agoMs });
  store.records.set('worker-0-1023', { value, version: '' });
  await start(options);
  await expect(start(options)).rejects.toMatchObject({ code: 'POOL_EXHAUSTED' });
});

it.each([
  [{ workerId: 1023 }, 1023],
  [{ workerIdRange: [1023, 1023] as const }, 1023],
  [{ layout: defineLayout({ workerBits: 0 }) }, 0],
])('is leased when there is no other: %j', async (options, workerId) => {
  const { ids } = await rig().start(options);
  expect(ids.decode(ids.nextId()).workerId).toBe(workerId);
});

it('leaves each third of a datacenter room for ten processes', async () => {
  const { world, store, start } = rig();
  const crowd = [];
  while (crowd.length < 10) crowd.push(await start({ datacenterId: 0 }));
  await world.pass(12 * MINUTE);
  for (const _ of [2, 1]) {
    store.restart();
    for (let count = 0; count < 10; count++) crowd.push(await start({ datacenterId: 0 }));
  }
  expect(crowd.flatMap(({ events }) => events)).not.toContain('poolCrowded');
});
