import { describe, expect, it } from '@jest/globals';
import { defineLayout } from '../../libs/snowflake/src/id/layout.js';
import { HOUR, rig, withCode, YEAR } from './rig.js';
import { START } from './world.js';

describe.each([true, false])('tiered (the store has a clock: %s)', (storeHasClock) => {
  it('waits out a rollback under 5 ms', async () => {
    const { world, start } = rig({ storeHasClock });
    const { ids, machine } = await start();
    const first = ids.nextId();
    machine.offset = -4;
    expect(ids.nextId()).toBe(first + 1n);
    expect(world.time).toBe(4);
  });

  it('goes on from the last timestamp for up to a second, with no wait', async () => {
    const { world, start } = rig({ storeHasClock });
    const { ids, machine, events, timeError } = await start();
    const first = ids.nextId();
    machine.offset = -900;
    expect(ids.nextId()).toBe(first + 1n);
    expect(world.time).toBe(0);
    expect(ids.decode(ids.nextIds(10_000)[9999]).timestamp).toBe(START + 2);
    await world.pass(1000);
    expect(timeError()).toBe(-900);
    expect(events).toEqual(['clockRollback']);
  });

  it('raises one alarm for more, keeps true time, and ends it when the clocks agree', async () => {
    const { world, start } = rig({ storeHasClock });
    const { ids, machine, events, timeError } = await start();
    ids.nextId();
    machine.offset = -5 * HOUR;
    expect(new Set(ids.nextIds(20_000)).size).toBe(20_000);
    await world.pass(200_000);
    expect(timeError()).toBe(0);
    expect(ids.status()).toMatchObject({ state: 'degraded', counters: { rollbacks: 1 } });
    machine.offset = 0;
    expect(timeError()).toBe(0);
    await world.pass(0);
    expect(ids.status().state).toBe('ready');
    expect(events).toEqual(['clockAlarm', 'clockRecovered']);
  });
});

describe.each([3, 500, 5000, HOUR])('a rollback of %d ms', (backMs) => {
  it("is refused under 'throw', and the failed call changes nothing", async () => {
    const { ids, machine } = await rig().start({ clockRollback: 'throw' });
    const first = ids.nextId();
    machine.offset = -backMs;
    expect(() => ids.nextId()).toThrow(withCode('CLOCK_ROLLBACK'));
    await expect(ids.nextIdsAsync(1)).rejects.toEqual(withCode('CLOCK_ROLLBACK'));
    expect(ids.status().state).toBe('unavailable');
    machine.offset = 0;
    expect(ids.nextId()).toBe(first + 1n);
  });

  it("is waited out under 'wait', up to maxWaitMs", async () => {
    const { world, start } = rig();
    const { ids, machine } = await start({ clockRollback: 'wait', maxWaitMs: 5000 });
    const first = ids.nextId();
    machine.offset = -backMs;
    if (backMs > 5000) expect(() => ids.nextId()).toThrow(withCode('CLOCK_ROLLBACK'));
    else expect(ids.nextId()).toBe(first + 1n);
    expect(world.time).toBe(backMs > 5000 ? 0 : backMs);
  });
});

it("resumes under 'throw' once the clock has caught up by itself", async () => {
  const { world, start } = rig();
  const { ids, machine, timeError } = await start({ clockRollback: 'throw' });
  ids.nextId();
  machine.offset = -5000;
  await world.pass(5001);
  expect(timeError()).toBe(-5000);
  expect(ids.status().state).toBe('ready');
});

it.each(['twitter', 'sonyflake'] as const)(
  'keeps many waiters from racing %s time ahead',
  async (layout) => {
    const { world, start } = rig();
    const { ids, machine } = await start({ layout });
    ids.nextId();
    machine.offset = -50;
    const waiters = Array.from({ length: 50 }, () => ids.nextIdsAsync(4096));
    await world.finish(Promise.all(waiters));
    expect(ids.decode(ids.nextId()).timestamp).toBeLessThanOrEqual(
      START + world.time + ids.layout.tickMs,
    );
  },
);

it("is not ready under 'throw' while its clock is behind the last holder's time", async () => {
  const { start } = rig();
  (await start({ workerId: 1 })).machine.crash();
  const { ids } = await start({ workerId: 1, clockRollback: 'throw' }, -5000);
  expect(ids.status().state).toBe('unavailable');
});

it('finishes or throws when the clock is frozen and the sequence runs out', async () => {
  const tiered = await rig().start();
  tiered.machine.frozenWall = START;
  expect(new Set(tiered.ids.nextIds(50_000)).size).toBe(50_000);

  const strict = await rig().start({ clockRollback: 'wait' });
  strict.machine.frozenWall = START;
  expect(() => strict.ids.nextIds(5000)).toThrow(withCode('CLOCK_STALLED'));
});

describe('the store as referee', () => {
  it.each([31_000, -31_000])('refuses start-up with the clock %d ms off', async (offset) => {
    await expect(rig().start({}, offset)).rejects.toEqual(withCode('CLOCK_SKEW'));
  });

  it.each([20_000, YEAR])('puts no leap of %d ms into an ID or a record', async (leapMs) => {
    const { world, store, start } = rig();
    const { ids, machine, events, timeError } = await start({ workerId: 1, leaseMs: 60_000 });
    machine.offset = leapMs;
    const [id] = await world.finish(ids.nextIdsAsync(1));
    expect(ids.decode(id).timestamp).toBe(START + world.time);
    await world.pass(200_000);
    expect(timeError()).toBe(0);
    const { reservedUntil } = JSON.parse(store.records.get('worker-0-1')!.value);
    expect(reservedUntil).toBeLessThanOrEqual(START + world.time + 60_000);
    machine.offset = 0;
    await world.pass(1000);
    expect(timeError()).toBe(0);
    expect(events).toEqual(['clockAlarm', 'clockRecovered']);
  });

  it('follows a leap that it confirms, and never guesses before that', async () => {
    const { world, start } = rig();
    const { ids, machine, events } = await start();
    machine.suspend(8 * HOUR);
    await world.pass(8 * HOUR - 1);
    world.time++;
    expect(() => ids.nextId()).toThrow(withCode('LEASE_LAPSED'));
    const [id] = await world.finish(ids.nextIdsAsync(1));
    expect(ids.decode(id).timestamp).toBe(START + world.time);
    // It has moved from the spares that a new namespace starts in.
    expect(events).toEqual(['leaseReleased']);
  });

  it('follows a clock that wakes a little wrong, rather than one that slept', async () => {
    const { world, start } = rig();
    const { machine, timeError } = await start();
    machine.suspend(8 * HOUR);
    machine.offset = 1500;
    await world.pass(8 * HOUR + 1000);
    expect(timeError()).toBe(1500);
  });

  it('reserves at most 30 s more when its own clock leaps', async () => {
    const { world, store, start } = rig();
    const { ids } = await start();
    store.offset = YEAR;
    await world.pass(10_000);
    expect(ids.status().reservationLeftMs).toBe(90_000);
  });

  it('issues nothing past the reservation while a leap is in doubt', async () => {
    const { world, store, start } = rig();
    const { ids, machine } = await start({ workerId: 1, leaseMs: 3000, layout: 'safe53' });
    ids.nextId();
    machine.offset = store.offset = -HOUR;
    await world.pass(2000);
    machine.network = 'down';
    machine.offset += 2000;
    const { reservedUntil } = JSON.parse(store.records.get('worker-0-1')!.value);
    let last = 0n;
    const takeTenSeconds = () => {
      for (let count = 0; count < 128 * 10_000; count++) last = ids.nextId();
    };
    expect(takeTenSeconds).toThrow(withCode('LEASE_LAPSED'));
    expect(ids.decode(last).timestamp).toBe(reservedUntil);
  });

  it('follows a fast clock back to the right time', async () => {
    const { world, start } = rig();
    const { ids, machine, timeError } = await start({}, 5000);
    let last = ids.nextId();
    machine.offset = 0;
    for (let second = 0; second < 30; second++) {
      await world.pass(1000);
      expect(last).toBeLessThan((last = ids.nextId()));
    }
    expect(timeError()).toBe(0);
    expect(ids.status().state).toBe('ready');
  });
});

it('raises an alarm for a leap that no store can check, and names a safe way out', async () => {
  const { world, start } = rig({ storeHasClock: false });
  const { ids, machine, events } = await start({ workerId: 1 });
  machine.offset = 24 * HOUR;
  await world.finish(ids.nextIdsAsync(1));
  await world.finish(ids.close());
  expect(events).toEqual(['clockAlarm', 'leaseReleased']);
  await expect(start({ workerId: 1 })).rejects.toThrow(/Use another workerId.*Do not delete/);
  expect((await start({ workerId: 2 })).timeError()).toBe(0);
});

describe('the end of the timestamp field', () => {
  const layout = defineLayout({ timestampBits: 36, epoch: START - 2 ** 36 + 2000 });

  it('is announced once, and is then an error', async () => {
    const { world, start } = rig();
    const { ids, events } = await start({ layout });
    await world.pass(1999);
    expect(ids.nextId()).toBeLessThanOrEqual(layout.maxId);
    await world.pass(1);
    expect(() => ids.nextId()).toThrow(withCode('LAYOUT_EXHAUSTED'));
    expect(ids.status().state).toBe('unavailable');
    expect(events).toEqual(['layoutEnding']);
  });

  it('refuses start-up', async () => {
    const { world, start } = rig();
    await world.pass(2000);
    await expect(start({ layout })).rejects.toEqual(withCode('LAYOUT_EXHAUSTED'));
  });
});

it("spreads light traffic on two tables evenly with sequenceStart: 'random'", async () => {
  const { world, start } = rig();
  const { ids } = await start({ sequenceStart: 'random' });
  const rowsPerShard = Array.from({ length: 32 }, () => 0);
  for (let row = 0; row < 16_000; row++) {
    world.time += 2;
    for (const table of [0, 1]) rowsPerShard[table * 16 + Number(ids.nextId() % 16n)]++;
  }
  expect(Math.min(...rowsPerShard)).toBeGreaterThan(880);
  expect(Math.max(...rowsPerShard)).toBeLessThan(1120);
});
