import { expect, it } from '@jest/globals';
import { layouts } from '../id/layouts.js';
import { localStore } from '../stores/local/store.js';
import { resolveOptions } from './options.js';

const remote = { ...localStore(), local: undefined };

it.each<[object, RegExp]>([
  [{ workerId: 1024 }, /workerId must be a whole number from 0 to 1023, not 1024/],
  [{ workerId: -1 }, /workerId .* 0 to 1023/],
  [{ workerId: 1.5 }, /workerId .* 0 to 1023/],
  [{ workerId: NaN }, /workerId .* not NaN/],
  [{ workerId: '7' }, /workerId .* not "7"/],
  [{ workerId: null }, /workerId .* not null/],
  [{ workerId: 32, datacenterId: 1 }, /workerId .* 0 to 31/],
  [{ datacenterId: 32 }, /datacenterId .* 0 to 31/],
  [{ datacenterId: 1, layout: 'twitter' }, /datacenterId .* 0 to 0/],
  [{ workerID: 1 }, /Unknown option "workerID"/],
  [{ workerIdRange: [5, 4] }, /workerIdRange's max .* 5 to 1023/],
  [{ workerIdRange: [0, 1024] }, /workerIdRange's max/],
  [{ workerIdRange: 5 }, /workerIdRange must be \[min, max\]/],
  [{ workerIdRange: [10, 20], workerId: 9 }, /workerId .* 10 to 20/],
  [{ leaseMs: 60 }, /leaseMs .* 1000 to/],
  [{ lazy: 'false' }, /lazy must be one of false, true, not "false"/],
  [{ maxWaitMs: Infinity }, /maxWaitMs .* 0 to 60000/],
  [{ clockRollback: 'ignore' }, /clockRollback must be one of "tiered", "throw", "wait"/],
  [{ sequenceStart: 1 }, /sequenceStart must be one of/],
  [{ namespace: '../up' }, /namespace must be/],
  [{ store: undefined, workerId: 1, stateDir: '' }, /stateDir must be/],
  [{ store: 'postgres://app:secret@db/app' }, /^store must be what (?!.*secret)/],
  [{ store: undefined }, /store.*DataSource.*workerId/],
  [{ epoch: 1_700_000_000 }, /seconds/],
  [{ epoch: '2999-01-01T00:00:00Z' }, /future/],
])('refuses %j', (options, message) => {
  expect(() => resolveOptions({ store: remote, ...options })).toThrow(message);
});

it('selects the 5 + 5 split for a datacenterId with no layout', () => {
  const { layout, pool } = resolveOptions({ store: remote, datacenterId: 0 });
  expect(layout).toEqual(layouts.twitterDatacenter);
  expect(pool).toEqual([0, 31]);
});

it('reserves a minute, or ten seconds for a fixed worker ID', () => {
  expect(resolveOptions({ store: remote }).leaseMs).toBe(60_000);
  expect(resolveOptions({ store: remote, workerId: 0 }).leaseMs).toBe(10_000);
});
