import { describe, expect, it } from '@jest/globals';
import { rig, withCode, YEAR } from './rig.js';
import { START } from './world.js';

describe.each(['down', 'silent'] as const)('a store that is %s', (network) => {
  it.each([0, 3300, 9400, 9999])('goes unnoticed for 45 s, from %d ms on', async (fromMs) => {
    const { world, start } = rig();
    const { ids, machine, events, timeError } = await start();
    await world.pass(fromMs);
    for (let elapsed = 0; elapsed < 90_000; elapsed += 50) {
      machine.network = elapsed < 45_000 ? network : 'up';
      await world.pass(50);
      expect(timeError()).toBe(0);
    }
    expect(events).toEqual(['renewalFailed', 'leaseRecovered']);
    expect(ids.status().counters.failedRenewals).toBeGreaterThan(1);
  });

  it('gives a typed error for longer, stalls no request, and recovers', async () => {
    const { world, start } = rig();
    const { ids, machine, events, timeError } = await start();
    machine.network = network;
    await world.pass(61_000);
    expect(() => ids.nextId()).toThrow(withCode('LEASE_LAPSED'));
    expect(ids.status()).toMatchObject({ state: 'unavailable', reservationLeftMs: 0 });
    expect(ids.afterFreeze()).toBeUndefined();
    await expect(world.finish(ids.nextIdsAsync(1))).rejects.toEqual(withCode('LEASE_LAPSED'));
    machine.network = 'up';
    await world.finish(ids.nextIdsAsync(1));
    expect(timeError()).toBe(0);
    expect(events).toEqual(['renewalFailed', 'leaseLapsed', 'leaseRecovered']);
  });

  it('fails start-up within 15 s, and does not hold up close()', async () => {
    const { world, create } = rig();
    const { ids, machine, events } = create();
    machine.network = network;
    await expect(world.finish(ids.start())).rejects.toEqual(withCode('STORE_UNAVAILABLE'));
    expect(world.time).toBeLessThan(15_000);
    machine.network = 'up';
    await world.finish(ids.start());
    machine.network = network;
    await world.finish(ids.close());
    expect(events).toEqual(['releaseFailed']);
  });
});

it.each([0, 3300, 9999])(
  'rides out 45 s in which connecting hangs, from %d ms on',
  async (fromMs) => {
    const { world, start } = rig();
    const { machine, timeError } = await start();
    await world.pass(fromMs);
    for (let elapsed = 0; elapsed < 90_000; elapsed += 50) {
      Object.assign(
        machine,
        elapsed < 45_000
          ? { network: 'silent', connectDelay: YEAR }
          : { network: 'up', connectDelay: 0 },
      );
      await world.pass(50);
      expect(timeError()).toBe(0);
    }
  },
);

it('recovers when connecting has become slower for good', async () => {
  const { world, start } = rig();
  const { ids, machine } = await start();
  Object.assign(machine, { network: 'down', connectDelay: 5000 });
  await world.pass(11_000);
  machine.network = 'up';
  await world.pass(60_000);
  expect(ids.status().state).toBe('ready');
});

it('takes another worker ID after a pause in which its own was taken', async () => {
  const { world, start } = rig();
  const sleeper = await start({ workerIdRange: [0, 5] });
  const { workerId } = sleeper.ids.status();
  sleeper.machine.pause(70_000);
  await start({ workerId, leaseMs: 60_000 });
  await world.pass(70_000 - world.time);
  expect(sleeper.ids.decode(sleeper.ids.nextId()).workerId).toBe(5 - workerId!);
  expect(sleeper.events).toEqual(['leaseLost']);
});

it('holds a request just after a freeze until the lease is renewed', async () => {
  const { world, start } = rig();
  const { ids, machine, timeError } = await start();
  machine.replyDelay = 30;
  machine.pause(100_000);
  await world.pass(100_000);
  await world.finish(ids.afterFreeze()!);
  expect(timeError()).toBe(0);
  expect(ids.afterFreeze()).toBeUndefined();
});

it('holds that request for a second attempt if the socket died in the freeze', async () => {
  const { world, start } = rig();
  const { ids, machine, timeError } = await start();
  machine.pause(100_000);
  machine.network = 'silent';
  await world.pass(100_000);
  machine.network = 'up';
  await world.finish(ids.afterFreeze()!);
  expect(timeError()).toBe(0);
});

it('holds it no longer once the store has refused twice', async () => {
  const { world, start } = rig();
  const { ids, machine } = await start();
  machine.pause(100_000);
  machine.network = 'down';
  await world.pass(100_000);
  expect(ids.status().counters.failedRenewals).toBe(2);
  expect(ids.afterFreeze()).toBeUndefined();
});

it('starts though the process is busy for longer than a request may take', async () => {
  const { world, create } = rig();
  const { ids, machine } = create();
  machine.replyDelay = 3500;
  const starting = ids.start();
  await world.pass(0);
  machine.replyDelay = 0;
  machine.block(20_000);
  await world.finish(starting);
  expect(ids.status().state).toBe('ready');
});

it('leaks no worker ID when the replies to claims and renewals are lost', async () => {
  const { world, store, start, create } = rig();
  await world.finish((await start()).ids.close());
  const { ids, machine, events } = create();
  machine.network = 'losesWriteReplies';
  world.after(1000, () => (machine.network = 'up'));
  await world.finish(ids.start());
  machine.network = 'losesWriteReplies';
  await world.pass(30_000);
  machine.network = 'up';
  await world.pass(5000);
  const held = [...store.records].filter(([, { value }]) => JSON.parse(value).holder);
  expect(held.map(([key]) => key)).toEqual([`worker-0-${ids.status().workerId}`]);
  expect(events).toEqual(['renewalFailed', 'leaseRecovered']);
});

it("starts after a killed holder's reservation, though its own clock is behind", async () => {
  const { world, start } = rig();
  const killed = await start({ workerId: 5 });
  const last = killed.ids.nextId();
  killed.machine.crash();
  const successor = await start({ workerId: 5 }, -25_000);
  expect(successor.ids.nextId()).toBeGreaterThan(last);
  expect(successor.events).toEqual(['leaseWaiting']);
  expect(world.time).toBeLessThan(11_000);
});

it.each([
  [20_000, 20_000],
  [29_000, 0],
  [29_000, -29_000],
])('outwaits a killed holder whose clock was %d ms ahead, with its own at %d', async (was, is) => {
  const { world, start } = rig();
  const killed = await start({ workerId: 5 }, was);
  const last = killed.ids.nextId();
  killed.machine.crash();
  const successor = await start({ workerId: 5 }, is);
  expect(successor.ids.nextId()).toBeGreaterThan(last);
  expect(successor.events).toEqual(['leaseWaiting']);
  expect(world.time).toBeLessThan(was + 11_000);
});

it('gives up on a living holder whose clock is ahead', async () => {
  const { world, start } = rig();
  await start({ workerId: 5 }, 20_000);
  await expect(start({ workerId: 5 })).rejects.toEqual(withCode('WORKER_ID_TAKEN'));
  expect(world.time).toBe(40_000);
});

it.each([
  [{ leaseMs: 600_000 }, []],
  [{ leaseMs: 600_001 }, ['leaseTooLong']],
  [{ leaseMs: 600_001, workerId: 1 }, []],
  [{ leaseMs: 600_001, lazy: true }, ['leaseTooLong']],
])('with %j, reports %j at start-up', async (options, expected) => {
  expect((await rig().start(options)).events).toEqual(expected);
});

it('keeps the lease of a host whose clock is slow', async () => {
  const { start } = rig();
  await start({ workerId: 5 }, -25_000);
  await expect(start({ workerId: 5 })).rejects.toEqual(withCode('WORKER_ID_TAKEN'));
});

it('waits one lease and ten seconds for a full pool, and then says so', async () => {
  const { world, start } = rig();
  await start({ workerIdRange: [3, 3] });
  await start({ workerIdRange: [4, 4] });
  await expect(start({ workerIdRange: [3, 4] })).rejects.toThrow(/All worker IDs from 3 to 4/);
  expect(world.time).toBe(70_000);
});

it('takes a lease that has just expired only when no new or released one is left', async () => {
  const { world, start } = rig();
  (await start({ workerId: 0 })).machine.crash();
  await world.finish((await start({ workerId: 1 })).ids.close());
  await world.pass(20_000);
  const claim = async () => (await start({ workerIdRange: [0, 2] })).ids.status().workerId;
  expect(new Set([await claim(), await claim()])).toEqual(new Set([1, 2]));
  expect(await claim()).toBe(0);
});

it('leaves alone a released record whose time is a year ahead', async () => {
  const { store, start } = rig();
  const record = { holder: null, reservedUntil: START + YEAR, host: 'fast', pid: 1 };
  store.records.set('worker-0-0', { value: JSON.stringify(record), version: 'planted' });
  expect((await start({ workerIdRange: [0, 1] })).ids.status().workerId).toBe(1);
  await expect(start({ workerId: 0 })).rejects.toThrow(/reserved by fast \(PID 1\) until 2027/);
});

it('refuses a damaged record rather than guess its time', async () => {
  const { store, start } = rig();
  store.records.set('worker-0-0', { value: '{"holder":nu', version: 'planted' });
  await expect(start({ workerId: 0 })).rejects.toEqual(withCode('BAD_RECORD'));
});

it('releases a claim that was under way when it was closed', async () => {
  const { world, store, create } = rig();
  const { ids, machine } = create({ workerId: 2 });
  machine.replyDelay = 100;
  const starting = ids.start().catch((error) => error);
  await world.pass(50);
  await world.finish(ids.close());
  expect(await world.finish(starting)).toEqual(withCode('CLOSED'));
  expect(JSON.parse(store.records.get('worker-0-2')!.value).holder).toBeNull();
});
