// What the suites of the etcd and ZooKeeper stores share.
import { afterEach, expect } from '@jest/globals';
import {
  createGenerator,
  type IdGenerator,
  type LeaseStore,
  type SnowflakeOptions,
} from 'nestjs-snowflake-id/core';
import { listLeases } from '../../libs/snowflake/src/lease/list-leases.js';

const opened: { close(): unknown }[] = [];
afterEach(async () => {
  for (const it of opened.splice(0).reverse()) await it.close();
});

export function closeAfterTest<T extends { close(): unknown }>(closable: T) {
  opened.push(closable);
  return closable;
}

let namespaces = 0;
export const newNamespace = () => `test-${++namespaces}`;
export const hostsAt = (...ports: number[]) => ports.map((port) => `127.0.0.1:${port}`).join();
export const workerIdOf = (ids: IdGenerator) => ids.decode(ids.nextId()).workerId;

/** A generator, and the names of the events that it has emitted since it started. */
export async function start(store: LeaseStore, options: SnowflakeOptions = {}) {
  const ids = closeAfterTest(await createGenerator({ store, ...options }));
  const events: string[] = [];
  ids.on('*', ({ name }) => events.push(name));
  return { ids, events };
}

export async function connect(store: LeaseStore) {
  const connection = closeAfterTest(store.connect());
  await connection.ready?.();
  return connection;
}

export async function read(store: LeaseStore, namespace: string, keys?: string[]) {
  return (await connect(store)).read(namespace, keys);
}

/** Whether a newcomer gets the worker ID of a holder whose claim the restore has lost. */
export async function collidesAfter(
  backUp: () => Promise<() => Promise<void>>,
  open: () => LeaseStore,
) {
  // Each part of this pool has one worker ID, and no renewal falls within the test.
  const options = { namespace: newNamespace(), workerIdRange: [0, 2], leaseMs: 600_000 } as const;
  await (await start(open(), options)).ids.close();
  const restore = await backUp();
  const holder = await start(open(), options);
  await restore();
  expect(await listLeases(open(), options.namespace)).toMatchObject([{ state: 'released' }]);
  const newcomer = await start(open(), options);
  return workerIdOf(newcomer.ids) === workerIdOf(holder.ids);
}

/** `put` stores the records that 25,000 crashes left under release 0.1.0. */
export async function expectPileToBeReused(
  store: LeaseStore,
  put: (namespace: string, records: [string, string][]) => Promise<unknown>,
) {
  const options = { namespace: newNamespace(), layout: 'sonyflake' } as const;
  await (await start(store, { ...options, workerId: 25_000 })).ids.close();
  const value = JSON.stringify({
    holder: '6f1c2d0e-8a47-4b1e-9c55-3d2f7a90b6e4',
    reservedUntil: Date.now() - 3_600_000,
    host: 'orders-api-7c9f8d6b5d-x2x4q.production.cluster.local',
    pid: 1,
  });
  for (let first = 0; first < 25_000; first += 125) {
    await put(
      options.namespace,
      Array.from({ length: 125 }, (_, n) => [`worker-0-${first + n}`, value]),
    );
  }
  for (let starts = 0; starts < 3; starts++) await start(store, options);
  const leases = await listLeases(store, options.namespace);
  expect(leases.length).toBe(25_001);
  expect(leases.filter(({ state }) => state === 'held').length).toBe(3);
}
