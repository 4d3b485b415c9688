import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually, stopProcess } from '../../support/processes.js';
import { startStore } from '../../support/stores.js';
import { Slot } from '../slot.js';
import { type Database, startDatabase } from './database.js';
import { Session } from './session.js';

export const SESSIONS = 32;
const THROUGH_BOUNCER = 12;

type Fault = [name: string, inflict: () => unknown];

/** One round. A backend under libfaketime crashes on a cancel, so the clock steps apart. */
function faultsOn(database: Database, apps: Slot[]): Fault[] {
  async function cancelMany() {
    for (let count = 0; count < 20; count++)
      await database.cancelStatements().then(() => sleep(10));
  }
  async function restart(app: Slot, signal: NodeJS.Signals) {
    await stopProcess(app.child, signal);
    app.spawn();
  }
  return [
    ['cancels', cancelMany],
    ['session killed', database.endSession],
    ['app killed', () => restart(apps[0], 'SIGKILL')],
    ['leases emptied', () => database.emptyLeases()],
    ['crash', () => database.crash(true)],
    ['clock step', () => database.setClock(-2)],
    ['clock step', () => database.setClock(5)],
    ['app restarted', () => restart(apps[1], 'SIGTERM')],
    ['leases restored', () => database.restoreLeases()],
    ['clock step', () => database.setClock(3)],
    // From here the function is ahead of the clock, and has only its sequence to go by.
    ['crash', () => database.crash(false).then(() => database.setClock(0))],
    ['cancels', cancelMany],
    ['leases emptied', () => database.emptyLeases()],
    ['set-up again', database.setUp],
    ['dump and restore', () => database.dumpAndRestore()],
  ];
}

/**
 * The sessions and two apps issue IDs until the sessions alone have `minIds`. Neither app can see
 * the function's record: one is in another namespace, and one on another store. Nor can they see
 * each other, so the run compares each with the function alone.
 */
export async function runNextIdChaos(minIds: number) {
  const directory = mkdtempSync(join(tmpdir(), 'snowflake-next-id-'));
  const database = await startDatabase();
  const otherStore = await startStore('local');
  // So narrow that an app would soon be given the function's worker ID, if it could be.
  const options = { workerIdRange: [1020, 1023] as const, leaseMs: 2000 };
  const apps = await Promise.all([
    Slot.start(
      join(directory, 'a'),
      { kind: 'postgres', ports: [database.port] },
      { ...options, namespace: 'shop' },
    ),
    Slot.start(join(directory, 'b'), otherStore.address, options),
  ]);
  const seen = { highest: 0n };
  const sessions = Array.from(
    { length: SESSIONS },
    (_, n) => new Session(n < THROUGH_BOUNCER ? database.bouncerUrl : () => database.url, seen),
  );
  const total = (of: (session: Session) => number) => sessions.reduce((sum, it) => sum + of(it), 0);
  const faults: string[] = [];

  /** So that every fault meets traffic, and a function that has stopped fails the run. */
  async function waitForMoreIds() {
    const goal = total(({ ids }) => ids) + 100_000;
    await sleep(1000);
    await eventually(() => {
      if (total(({ ids }) => ids) >= goal) return;
      throw new Error(`No IDs after ${faults.at(-1)}: ${sessions.flatMap((it) => it.failures)[0]}`);
    });
  }

  try {
    try {
      await waitForMoreIds();
      do {
        for (const [name, inflict] of faultsOn(database, apps)) {
          await inflict();
          faults.push(name);
          await waitForMoreIds();
        }
      } while (total(({ ids }) => ids) < minIds);
    } finally {
      await Promise.all([...sessions, ...apps].map((it) => it.stop()));
      await Promise.all([database.stop(), otherStore.stop()]);
    }
    const fromSessions = sessions.map(({ batches }) => batches);
    const fromApps = apps.map(({ files }) => files.map((file) => [readIds(file)]));
    const audits = fromApps.map((fromApp) => audit([...fromSessions, ...fromApp]));
    return {
      duplicates: Math.max(...audits.map(({ duplicates }) => duplicates)),
      backwards:
        Math.max(...audits.map(({ backwards }) => backwards)) + total(({ backwards }) => backwards),
      sessionIds: total(({ ids }) => ids),
      appIds: fromApps.map((app) => app.flat().reduce((sum, { length }) => sum + length, 0)),
      cancels: total(({ cancels }) => cancels),
      failures: [...sessions.flatMap((it) => it.failures), ...apps.flatMap((it) => it.crashes)],
      faults,
    };
  } finally {
    rmSync(directory, { recursive: true });
  }
}

function readIds(file: string) {
  const bytes = new Uint8Array(readFileSync(file));
  return new BigInt64Array(bytes.buffer, 0, Math.floor(bytes.length / 8));
}

/** Sessions take turns ID by ID, which leaves no long runs for `Audit`, so this sorts them all. */
function audit(issuers: BigInt64Array[][]) {
  const all = new BigInt64Array(issuers.flat().reduce((sum, { length }) => sum + length, 0));
  let [end, backwards, duplicates] = [0, 0, 0];
  for (const batches of issuers) {
    const start = end;
    for (const batch of batches) all.set(batch, (end += batch.length) - batch.length);
    for (let at = start + 1; at < end; at++) if (all[at] <= all[at - 1]) backwards++;
  }
  all.sort();
  for (let at = 1; at < end; at++) if (all[at] === all[at - 1]) duplicates++;
  return { backwards, duplicates };
}
