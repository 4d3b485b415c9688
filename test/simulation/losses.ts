// Ways in which a store loses writes. Each seed varies the clocks, leases, records and faults.
import { Fleet, type Member } from './fleet.js';
import type { Subject } from './model.js';

const MINUTE = 60;

/** Holders that the store has forgotten issue on, while new processes start now or later. */
async function afterTheLoss(fleet: Fleet, forgotten: Member[], firstAfter = 0) {
  fleet.cutOff(forgotten);
  await fleet.work(firstAfter);
  const newcomers = await fleet.startThree();
  await fleet.work(fleet.pick([20, 70]));
  for (const { machine } of forgotten) machine.network = 'up';
  await fleet.work(30);
  return newcomers;
}

async function sleepThroughFailover(fleet: Fleet, sleepers: Member[]) {
  const replica = fleet.store.backUp();
  for (const { machine } of sleepers) machine.pause(150_000);
  await fleet.work(145);
  const forgotten = await fleet.startThree();
  fleet.store.restore(replica);
  fleet.cutOff(forgotten);
  await fleet.work(70);
}

export const LOSSES: Record<string, (fleet: Fleet) => Promise<unknown>> = {
  async 'a replica that lags is promoted'(fleet) {
    const old = await fleet.startThree();
    await fleet.work(15);
    const replica = fleet.store.backUp();
    const forgotten = await fleet.replace(old);
    await fleet.work(fleet.pick([1, 20]));
    fleet.store.restore(replica);
    await afterTheLoss(fleet, forgotten);
  },

  async 'an old backup is restored, and processes start minutes later'(fleet) {
    const backup = fleet.store.backUp();
    const forgotten = await fleet.startThree({ leaseMs: 600_000 });
    await fleet.work(10);
    fleet.store.restore(backup);
    await fleet.start();
    await afterTheLoss(fleet, forgotten, fleet.pick([2, 9, 10, 11.5]) * MINUTE);
  },

  async 'the records are deleted'(fleet) {
    const forgotten = await fleet.startThree();
    await fleet.work(15);
    fleet.store.records.clear();
    await afterTheLoss(fleet, forgotten);
  },

  async 'the store restarts just before a failover'(fleet) {
    fleet.store.restart();
    const old = await fleet.startThree();
    const replica = fleet.store.backUp();
    await fleet.work(MINUTE);
    const forgotten = await fleet.replace(old);
    fleet.store.restore(replica);
    await afterTheLoss(fleet, forgotten);
  },

  async 'the store restarts just after a failover'(fleet) {
    const replica = fleet.store.backUp();
    const forgotten = await fleet.startThree();
    fleet.store.restore(replica);
    fleet.cutOff(forgotten);
    await fleet.start();
    await fleet.work(5);
    fleet.store.restart();
    await afterTheLoss(fleet, forgotten);
  },

  async 'the store restarts between a backup and its restore'(fleet) {
    const backup = fleet.store.backUp();
    fleet.store.restart();
    const forgotten = await fleet.startThree({ leaseMs: 60_000 });
    await fleet.work(15 * MINUTE);
    fleet.store.restore(backup);
    await afterTheLoss(fleet, forgotten);
  },

  async 'the store restarts twice, ten minutes apart, before a restore'(fleet) {
    fleet.store.restart();
    const forgotten = await fleet.startThree({ leaseMs: 60_000 });
    await fleet.work(10 * MINUTE);
    fleet.store.restart();
    await fleet.work(15);
    const backup = fleet.store.backUp();
    await fleet.work(6 * MINUTE);
    fleet.store.restore(backup);
    await afterTheLoss(fleet, forgotten);
  },

  async 'claims are on their way during a failover'(fleet) {
    const replica = fleet.store.backUp();
    const late = [0, 1, 2].map(() => fleet.launch({ writeDelay: 2000 }));
    await fleet.world.pass(0);
    const forgotten = await fleet.startThree();
    fleet.store.restore(replica);
    fleet.cutOff(forgotten);
    for (const { machine } of late) machine.writeDelay = 0;
    await fleet.work(70);
  },

  async 'holders sleep through a failover that forgets their successors'(fleet) {
    await sleepThroughFailover(fleet, await fleet.startThree({ leaseMs: 10_000 }));
  },

  async 'holders with slow clocks are cut off until a failover'(fleet) {
    const slow = await fleet.startThree({ leaseMs: 60_000, offset: -25_000 });
    const replica = fleet.store.backUp();
    for (const { machine } of slow) machine.network = 'down';
    await fleet.work(fleet.pick([20, 55]));
    const forgotten = await fleet.startThree({ leaseMs: 60_000, offset: 25_000 });
    fleet.store.restore(replica);
    fleet.cutOff(forgotten);
    for (const { machine } of slow) machine.network = 'up';
    await fleet.work(2 * MINUTE);
  },

  // The process that is not lazy sees the restart at once. Without it, the restart would count
  // only from the lazy processes' next claim, just before the restore.
  async 'lazy processes rest through a restart, and claim around a restore'(fleet) {
    await fleet.start({ leaseMs: 60_000 });
    const lazy = { lazy: true, leaseMs: 60_000 };
    const [forgotten, later] = [await fleet.startThree(lazy), await fleet.startThree(lazy)];
    await fleet.work(5);
    for (const member of [...forgotten, ...later]) member.resting = true;
    await fleet.work(2 * MINUTE);
    const backup = fleet.store.backUp();
    fleet.store.restart();
    await fleet.work(15 * MINUTE);
    for (const member of forgotten) member.resting = false;
    await fleet.work(5);
    fleet.store.restore(backup);
    fleet.cutOff(forgotten);
    for (const member of later) member.resting = false;
    await fleet.work(70);
  },

  async 'lazy holders sleep through a failover that forgets their successors'(fleet) {
    const sleepers = await fleet.startThree({ leaseMs: 10_000, lazy: true });
    await fleet.work(2);
    await sleepThroughFailover(fleet, sleepers);
  },
};

/** Resolves to the first failure, if any, and the work done. */
export async function simulateLoss(subject: Subject, name: string, runs: number) {
  let ids = 0;
  for (let seed = 1; seed <= runs; seed++) {
    const fleet = new Fleet(subject, seed);
    try {
      await fleet.age();
      await LOSSES[name](fleet);
    } catch (error) {
      return { failure: `${(error as Error).message} (seed ${seed})`, ids };
    }
    ids += fleet.issued.size;
  }
  return { failure: undefined, ids };
}
