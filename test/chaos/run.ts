import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { eventually } from '../support/processes.js';
import { startStore, type StoreKind, type StoreServer } from '../support/stores.js';
import { Audit } from './audit.js';
import { faultsFor, type Pick } from './faults.js';
import { Slot } from './slot.js';

/** One process more than there are worker IDs, so that one always waits to take a lease. */
const WORKER_IDS = 4;
const HOSTS = WORKER_IDS + 1;
const FAULT_EVERY_MS = 700;

export interface Goal {
  ids: number;
  faults: number;
  seed: number;
  lazyHosts: number;
}

export async function runChaos(kind: StoreKind, goal: Goal) {
  const folder = mkdtempSync(join(tmpdir(), 'snowflake-chaos-'));
  const server = await startStore(kind, 3);
  const slots: Slot[] = [];
  try {
    while (slots.length < HOSTS) {
      const lazy = slots.length < goal.lazyHosts;
      const options = { workerIdRange: [0, WORKER_IDS - 1], leaseMs: 1000, lazy } as const;
      slots.push(await Slot.start(join(folder, `host${slots.length}`), server.address, options));
    }
    await allWorkerIdsIssue(slots);
    const faults = await injectFaults(server, slots, goal);
    await allWorkerIdsIssue(slots);
    await Promise.all(slots.map((slot) => slot.stop()));
    return { faults, ...audit(slots) };
  } finally {
    await Promise.all(slots.map((slot) => slot.stop()));
    await server.stop();
    rmSync(folder, { recursive: true });
  }
}

async function injectFaults(server: StoreServer, slots: Slot[], goal: Goal) {
  const draws = fc.sample(fc.noBias(fc.nat()), { seed: goal.seed, numRuns: 10_007 });
  let drawn = 0;
  const pick: Pick = (choices) => choices[draws[drawn++ % draws.length] % choices.length];
  const kinds = faultsFor(server, pick);
  const injected: string[] = [];
  const underWay = new Map<object, Promise<unknown>>();
  const unmet = () =>
    injected.length < goal.faults ||
    new Set(injected).size < kinds.length ||
    slots.reduce((sum, slot) => sum + slot.idsIssued, 0) < goal.ids;

  while (unmet()) {
    const untried = kinds.filter(({ name }) => !injected.includes(name));
    const fault = pick(untried.length > 0 ? untried : kinds);
    const slot = pick(slots);
    const target = fault.onServer ? server : slot;
    if (!underWay.has(target)) {
      underWay.set(
        target,
        fault.run(slot).then(() => underWay.delete(target)),
      );
      injected.push(fault.name);
      await sleep(FAULT_EVERY_MS);
    }
    await sleep(20);
  }
  await Promise.all(underWay.values());
  return injected;
}

function allWorkerIdsIssue(slots: Slot[]) {
  return eventually(async () => {
    const before = slots.map((slot) => slot.idsIssued);
    await sleep(300);
    const issuing = slots.filter((slot, index) => slot.idsIssued > before[index]).length;
    if (issuing < WORKER_IDS) throw new Error(`Only ${issuing} processes issue IDs.`);
  }, 60_000);
}

function audit(slots: Slot[]) {
  const all = new Audit();
  const files = slots.flatMap((slot) => slot.files);
  for (const file of files) {
    const { buffer, byteOffset, length } = readFileSync(file);
    all.add(new BigInt64Array(buffer, byteOffset, Math.floor(length / 8)));
  }
  return {
    ids: all.ids,
    duplicates: all.duplicates(),
    backwards: all.backwards,
    processes: files.length,
    crashes: slots.flatMap((slot) => slot.crashes),
    events: slots.flatMap((slot) => slot.events),
  };
}
