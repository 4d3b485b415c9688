import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, expect, it, jest } from '@jest/globals';
import { defineLayout } from '../id/layout.js';
import { layouts } from '../id/layouts.js';
import { createGenerator } from './generator.js';
import type { SnowflakeOptions } from './options.js';

const cleanUps: (() => Promise<void>)[] = [];
afterEach(async () => {
  jest.useRealTimers();
  for (const cleanUp of cleanUps.splice(0)) await cleanUp();
});

async function start(options: SnowflakeOptions = {}) {
  const stateDir = mkdtempSync(join(tmpdir(), 'snowflake-state-'));
  const ids = await createGenerator({ workerId: 7, stateDir, ...options });
  ids.on('*', () => {});
  cleanUps.push(() => ids.close().then(() => rmSync(stateDir, { recursive: true })));
  return ids;
}

const firstOutOfOrder = (ids: bigint[]) => ids.findIndex((id, at) => at > 0 && id <= ids[at - 1]);

it('gives 2 million rising IDs in a tight loop, and counts them', async () => {
  const ids = await start();
  const taken = Array.from({ length: 2_000_000 }, () => ids.nextId());
  expect(firstOutOfOrder(taken)).toBe(-1);
  expect(ids.status()).toMatchObject({ state: 'ready', workerId: 7, counters: { ids: 2_000_000 } });
});

it.each([
  ...Object.entries(layouts),
  [
    'a sequence across the 32-bit line',
    defineLayout({
      order: 'sequence-worker',
      tickMs: 1000,
      timestampBits: 30,
      workerBits: 22,
      sequenceBits: 11,
    }),
  ],
  ['short IDs', defineLayout({ workerBits: 1, sequenceBits: 9, epoch: Date.now() })],
])('keeps one order over all its methods on %s', async (_name, layout) => {
  const datacenterId = 2 ** layout.datacenterBits - 1;
  const workerId = 2 ** layout.workerBits - 1;
  const ids = await start({ layout, workerId, datacenterId });
  const before = layout.timeOf(layout.tickAt(Date.now()));
  const taken = [];
  for (let round = 0; round < 300; round++) {
    const text = ids.nextString();
    expect(text).toMatch(/^[1-9]\d*$/);
    taken.push(BigInt(text), ids.nextId(), ...ids.nextIds(3), ...(await ids.nextIdsAsync(2)));
  }
  expect(firstOutOfOrder(taken)).toBe(-1);
  const decoded = taken.map((id) => ids.decode(id));
  expect(new Set(decoded.map((id) => `${id.datacenterId}/${id.workerId}`))).toEqual(
    new Set([`${datacenterId}/${workerId}`]),
  );
  expect(decoded[0].timestamp).toBeGreaterThanOrEqual(before);
  expect(decoded.at(-1)!.timestamp).toBeLessThanOrEqual(Date.now());
});

it('lets other work run during a large async batch', async () => {
  const ids = await start();
  let turns = 0;
  const timer = setInterval(() => turns++, 1);
  const taken = await ids.nextIdsAsync(200_000).finally(() => clearInterval(timer));
  expect(taken).toHaveLength(200_000);
  expect(firstOutOfOrder(taken)).toBe(-1);
  expect(turns).toBeGreaterThan(10);
});

it("finishes under Jest's fake timers", async () => {
  jest.useFakeTimers();
  const ids = await start();
  const taken = [...ids.nextIds(20_000), ...(await ids.nextIdsAsync(20_000))];
  expect(firstOutOfOrder(taken)).toBe(-1);
  expect(ids.status().counters.sequenceWaits).toBeGreaterThan(0);
});

it.each([-1, 1.5, NaN, 1e9, '3', undefined])('refuses a count of %s', async (count) => {
  const ids = await start();
  expect(() => ids.nextIds(count as number)).toThrow(/count must be .* 0 to 10000000/);
  await expect(ids.nextIdsAsync(count as number)).rejects.toThrow(/count must be/);
});

it('issues nothing once closed, even within the same millisecond', async () => {
  const ids = await start();
  jest.useFakeTimers();
  ids.nextId();
  const closing = ids.close();
  expect(() => ids.nextId()).toThrow(/closed/);
  expect(() => ids.nextString()).toThrow(/closed/);
  await expect(ids.nextIdsAsync(1)).rejects.toThrow(/closed/);
  await closing;
  expect(ids.status()).toMatchObject({
    state: 'closed',
    workerId: undefined,
    counters: { ids: 1 },
  });
});

it('calls a listener for its own event until it is removed', async () => {
  const ids = await start();
  const [kept, removed, other] = [jest.fn(), jest.fn(), jest.fn()];
  ids.on('leaseReleased', kept);
  ids.on('leaseReleased', removed)();
  ids.on('clockAlarm', other);
  await ids.close();
  expect(kept.mock.calls).toEqual([
    [{ name: 'leaseReleased', level: 'log', message: 'Released worker ID 7.' }],
  ]);
  expect([...removed.mock.calls, ...other.mock.calls]).toEqual([]);
  expect(() => ids.on('alarm' as never, kept)).toThrow(/no event "alarm"/);
});
