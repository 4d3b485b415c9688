// The example of docs/own-store.md also runs in contract.spec.ts.
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { Redis } from 'ioredis';
import type { LeaseStore, StoreConnection, StoreEntry } from 'nestjs-snowflake-id/core';
import { describeWith } from '../support/describe-with.js';
import { compileExample, exampleStore } from '../support/own-store.js';
import { freePort } from '../support/processes.js';
import { type RedisServer, startRedis } from '../support/redis.js';
import { useGenerators } from '../support/generators.js';

const start = useGenerators();

/** The least that fits: a class, with no optional member and a field of its own named `local`. */
class MapStore implements LeaseStore {
  readonly name = 'Map';
  readonly local = new Map<string, StoreEntry>();

  constructor(readonly changes: object = {}) {}

  connect(): StoreConnection {
    return {
      read: async () => ({ entries: new Map(this.local) }),
      compareAndSet: async ({ key, version, value }) => {
        if (this.local.get(key)?.version !== version) return false;
        this.local.set(key, { value, version: value });
        return true;
      },
      close: async () => {},
      ...this.changes,
    };
  }
}

it('leases from any object that fits, even if its methods give no promise', async () => {
  const store = new MapStore({ ready() {}, close() {} });
  const both = [await start({ store }), await start({ store })];
  expect(new Set(both.map((ids) => ids.decode(ids.nextId()).workerId)).size).toBe(2);
  await expect(start({ store, layout: 'discord' })).rejects.toThrow(
    "delete the namespace's records",
  );
});

const reading = (snapshot: object) =>
  new MapStore({ read: async () => ({ entries: new Map(), ...snapshot }) });

it.each<[string, unknown]>([
  ['a `name` and a `connect()`', null],
  ['a `name` and a `connect()`', MapStore],
  ['a `name` and a `connect()`', Promise.resolve(new MapStore())],
  ['a `name` and a `connect()`', { connect() {} }],
  ['connect() must not be async', { name: 'a', connect: () => Promise.reject(new Error('down')) }],
  ['a method read()', { name: 'a', connect() {} }],
  ['a method compareAndSet()', new MapStore({ compareAndSet: undefined })],
  ['a method close()', new MapStore({ close: undefined })],
  ['a method setUp()', reading({ needsSetUp: true })],
  ['entries is a Map', new MapStore({ read() {} })],
  ['entries is a Map', reading({ entries: {} })],
  ['both strings', reading({ entries: new Map([['layout', { value: '{}' }]]) })],
  ['whole number of Unix ms', reading({ now: new Date() })],
  ['must be a string', reading({ mark: 1 })],
  ['true or false', new MapStore({ compareAndSet: async () => '0' })],
])('refuses an object that does not fit: %s (%#)', async (rule, store) => {
  await expect(start({ store: store as LeaseStore })).rejects.toMatchObject({
    code: 'INVALID_OPTION',
    message: expect.stringContaining(rule),
  });
});

describeWith('redis-server')("the example's mark", () => {
  let server: RedisServer;
  beforeAll(async () => void ([server] = await Promise.all([startRedis(), compileExample()])));
  afterAll(() => server.stop());

  async function send(...commands: string[][]) {
    const redis = new Redis(server.url);
    for (const [name, ...values] of commands) await redis.call(name, ...values);
    redis.disconnect();
  }
  async function mark() {
    const connection = (await exampleStore(server.url)).connect();
    return (await connection.read('default').finally(() => connection.close())).mark;
  }

  it.each<[string, () => Promise<unknown>]>([
    ['a restart', () => send(['SAVE']).then(server.crash).then(server.resume)],
    ['FLUSHALL', () => send(['FLUSHALL'])],
    [
      'a promotion',
      async () =>
        send(['REPLICAOF', '127.0.0.1', String(await freePort())], ['REPLICAOF', 'NO', 'ONE']),
    ],
  ])('changes after %s', async (_, event) => {
    const before = await mark();
    expect(await mark()).toBe(before);
    await event();
    expect(await mark()).not.toBe(before);
  });
});
