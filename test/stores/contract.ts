// What every store must do, on its real server.
import { afterAll, afterEach, beforeAll, beforeEach, expect, it } from '@jest/globals';
import type { SnowflakeOptions } from 'nestjs-snowflake-id/core';
import { systemHost } from '../../libs/snowflake/src/lease/host.js';
import { listLeases } from '../../libs/snowflake/src/lease/list-leases.js';
import { StoreClient } from '../../libs/snowflake/src/lease/store-client.js';
import type { LeaseStore } from '../../libs/snowflake/src/lease/store.js';
import { describeWith } from '../support/describe-with.js';
import { eventually } from '../support/processes.js';
import { type ProxyMode, startProxy } from '../support/proxy.js';
import * as stores from '../support/stores.js';
import { useGenerators } from '../support/generators.js';
import { script } from './script.js';

export function describeContract(kind: stores.StoreKind) {
  describeWith(...stores.STORE_PROGRAMS[kind])(`the ${kind} store`, () => {
    let server: stores.StoreServer;
    let store: LeaseStore;
    let namespace: string;
    let tests = 0;
    const opened: StoreClient[] = [];

    beforeAll(async () => {
      server = await stores.startStore(kind);
      store = await stores.openStore(server.address);
    });
    afterAll(() => server.stop());
    beforeEach(() => void (namespace = `test-${++tests}`));
    afterEach(() => Promise.all(opened.splice(0).map((it) => it.close())));

    const startWith = useGenerators();
    const start = (options: SnowflakeOptions = {}) => startWith({ store, namespace, ...options });

    async function connect() {
      const client = new StoreClient(await stores.openStore(server.address), systemHost);
      opened.push(client);
      const setUp = async (it: string) => (await client.read(it)).needsSetUp && client.setUp(it);
      await setUp(namespace);
      const put = async (
        key: string,
        version: string | undefined,
        value: string,
        within = namespace,
      ) => {
        await setUp(within);
        const { mark } = await client.read(within, [key]);
        return client.compareAndSet({ namespace: within, key, version, value, mark });
      };
      const write = (key: string, version: string | undefined, n: number, within = namespace) =>
        put(key, version, `{"n":${n}}`, within);
      const read = async (...keys: string[]) =>
        (await client.read(namespace, keys.length > 0 ? keys : undefined)).entries;
      return { client, put, write, read };
    }

    it('lets exactly one of many writers create, and one replace, a record', async () => {
      const writers = [await connect(), await connect(), await connect(), await connect()];
      let version: string | undefined;
      for (const round of [0, 10, 20]) {
        const wins = await Promise.all(writers.map((it, n) => it.write('a', version, round + n)));
        expect(wins.filter(Boolean)).toHaveLength(1);
        const entry = (await writers[0].read('a')).get('a')!;
        expect(JSON.parse(entry.value)).toEqual({ n: round + wins.indexOf(true) });
        version = entry.version;
      }
    });

    it('refuses a write from any earlier version', async () => {
      const { write, read } = await connect();
      const versions: (string | undefined)[] = [undefined];
      for (const n of [1, 2, 3]) {
        expect(await write('a', versions.at(-1), n)).toBe(true);
        versions.push((await read()).get('a')!.version);
      }
      for (const stale of versions.slice(0, -1)) expect(await write('a', stale, 9)).toBe(false);
      expect(await write('absent', versions[1], 9)).toBe(false);
    });

    it('reads some keys or one namespace, and no other that starts alike', async () => {
      const { write, read } = await connect();
      expect((await read()).size).toBe(0);
      await write('a', undefined, 1);
      await write('ab', undefined, 2);
      await write('c', undefined, 3, `${namespace}-other`);
      expect([...(await read()).keys()].sort()).toEqual(['a', 'ab']);
      expect([...(await read('a')).keys()]).toEqual(['a']);
      expect([...(await read('a', 'ab', 'absent')).keys()].sort()).toEqual(['a', 'ab']);
    });

    it('tells namespaces and records apart by their letter case, and keeps any text', async () => {
      const { put, write, read } = await connect();
      const text = String.raw`it's \\' " ? :name $1 é 😀`;
      await put('a', undefined, JSON.stringify({ text }));
      // Many file systems ignore letter case.
      if (kind !== 'local')
        expect(await write('a', undefined, 1, namespace.toUpperCase())).toBe(true);
      const { value, version } = (await read()).get('a')!;
      expect(JSON.parse(value)).toEqual({ text });
      if (version === value) expect(await write('a', value.replace('it', 'IT'), 2)).toBe(false);
      expect(await write('a', version, 2)).toBe(true);
    });

    it('has one mark or none, and refuses a write under another', async () => {
      const [{ client, write }, other] = [await connect(), await connect()];
      const { mark } = await client.read(namespace);
      await write('a', undefined, 1);
      const { entries, mark: seenByOther } = await other.client.read(namespace);
      expect(seenByOther).toBe(mark);
      for (const key of ['a', 'absent']) {
        const stale = {
          namespace,
          key,
          version: entries.get(key)?.version,
          value: '{}',
          mark: '1',
        };
        expect(await client.compareAndSet(stale)).toBe(mark === undefined);
      }
    });

    it('gives 32 generators that start at once the 32 IDs of their range', async () => {
      const range = { workerIdRange: [100, 131] } as const;
      const crowd = await Promise.all(Array.from({ length: 32 }, () => start(range)));
      const workerIds = crowd.map((ids) => ids.decode(ids.nextId()).workerId);
      expect(workerIds.sort((a, b) => a - b)).toEqual(crowd.map((_, index) => 100 + index));
    });

    it('keeps a pool for each datacenter', async () => {
      for (const datacenterId of [1, 2]) {
        const ids = await start({ datacenterId, workerId: 9 });
        expect(ids.decode(ids.nextId())).toMatchObject({ datacenterId, workerId: 9 });
      }
    });

    it('recycles IDs over ten times more restarts than there are', async () => {
      const issued = [];
      for (let restart = 0; restart < 20; restart++) {
        const ids = await start({ workerIdRange: [0, 1] });
        issued.push(...ids.nextIds(100));
        await ids.close();
      }
      expect(new Set(issued).size).toBe(2000);
    });

    it('refuses another layout or epoch, and says how to reset', async () => {
      await start();
      await expect(start({ layout: 'sonyflake' })).rejects.toMatchObject({
        code: 'LAYOUT_MISMATCH',
      });
      await expect(start({ epoch: '2020-01-01T00:00:00Z' })).rejects.toThrow(
        new RegExp(`To reset.*${namespace}.*repeat IDs`),
      );
    });

    it('lists its leases', async () => {
      await start({ workerId: 2 });
      await (await start({ workerId: 1 })).close();
      expect(await listLeases(store, namespace)).toMatchObject([
        { workerId: 1, state: 'released', pid: process.pid },
        { workerId: 2, state: 'held', pid: process.pid },
      ]);
    });

    it('opens the records of format 1', async () => {
      const { put } = await connect();
      const reservedUntil = Date.now() + 300;
      const records = {
        layout:
          '{"timestampBits":41,"datacenterBits":0,"workerBits":10,"sequenceBits":12,"tickMs":1,' +
          '"epoch":1288834974657,"order":"worker-sequence"}',
        'worker-0-4': `{"holder":"gone","reservedUntil":${reservedUntil},"host":"a","pid":1}`,
      };
      for (const [key, value] of Object.entries(records)) await put(key, undefined, value);
      const { next } = script(
        `const ids = await createGenerator({ ...input.options, store: await openStore(input.at) });
         say(ids.decode(ids.nextId()));`,
        { at: server.address, options: { namespace, workerId: 4 } },
      );
      expect((await next()).timestamp).toBeGreaterThan(reservedUntil);
    });

    it('leaves nothing that keeps a process alive after close()', async () => {
      const { exitCode } = script(
        `const ids = await createGenerator({ ...input.options, store: await openStore(input.at) });
         await ids.close();`,
        { at: server.address, options: { namespace } },
      );
      expect(await exitCode).toBe(0);
    });

    if (kind === 'local') return;

    async function expectRecoveryFrom(mode: ProxyMode) {
      const proxy = await startProxy(server.address.ports[0]);
      const { child, next, exitCode } = script(
        `const ids = await createGenerator({ ...input.options, store: await openStore(input.at) });
         const take = () => { try { return ids.decode(ids.nextId()).workerId; }
                              catch (error) { return error.code; } };
         for await (const _ of process.stdin) say(take());
         await ids.close();`,
        { at: { kind, ports: [proxy.port] }, options: { namespace: mode, leaseMs: 1000 } },
      );
      const take = async () => (child.stdin.write('.'), { [mode]: await next() });
      try {
        const workerId = await eventually(async () => {
          const taken = await take();
          expect(taken).toEqual({ [mode]: expect.any(Number) });
          return taken;
        });
        proxy.set(mode);
        await eventually(async () => expect(await take()).toEqual({ [mode]: 'LEASE_LAPSED' }));
        proxy.set('pass');
        await eventually(async () => expect(await take()).toEqual(workerId));
        proxy.set(mode);
        child.stdin.end();
        expect({ [mode]: await exitCode }).toEqual({ [mode]: 0 });
      } finally {
        await proxy.stop();
      }
    }

    async function expectEachUserToHearOfAnOutage() {
      const proxy = await startProxy(server.address.ports[0]);
      proxy.set('drop');
      const { next } = script(
        `const store = await openStore(input.at);
         const attempt = () => createGenerator({ store }).catch((error) => error.code);
         const later = new Promise((resolve) => setTimeout(resolve, 1200)).then(attempt);
         say(await Promise.all([attempt(), later]));`,
        { at: { kind, ports: [proxy.port] } },
      );
      expect(await next().finally(() => proxy.stop())).toEqual([
        'STORE_UNAVAILABLE',
        'STORE_UNAVAILABLE',
      ]);
    }

    /** Connecting may take 30 s, which is all that Kubernetes gives a process to stop. */
    async function expectCloseToGiveUpOnConnecting() {
      const proxy = await startProxy(server.address.ports[0]);
      proxy.set('stall');
      const { next, exitCode } = script(
        `const ids = await createGenerator({ lazy: true, store: await openStore(input.at) });
         const taken = ids.nextIdsAsync(1).catch((error) => error.unavailable);
         await new Promise((resolve) => setTimeout(resolve, 200));
         const closedAt = performance.now();
         process.on('exit', () => say(performance.now() - closedAt));
         await ids.close();
         say(await taken);`,
        { at: { kind, ports: [proxy.port] } },
      );
      try {
        expect(await next()).toBe(true);
        expect(await next()).toBeLessThan(25_000);
        expect(await exitCode).toBe(0);
      } finally {
        await proxy.stop();
      }
    }

    // These mostly wait for time-outs, so they run side by side.
    it('gives typed errors in each kind of outage, recovers, and can close in one', async () => {
      const modes = ['drop', 'stall', 'mute'] as const;
      await Promise.all([
        ...modes.map(expectRecoveryFrom),
        expectEachUserToHearOfAnOutage(),
        expectCloseToGiveUpOnConnecting(),
      ]);
    });

    it('lets the process end though the server never closes its side', async () => {
      const proxy = await startProxy(server.address.ports[0]);
      proxy.set('linger');
      const { next, exitCode } = script(
        `const ids = await createGenerator({ ...input.options, store: await openStore(input.at) });
         await ids.close();
         say('closed');`,
        { at: { kind, ports: [proxy.port] }, options: { namespace } },
      );
      expect([await next(), await exitCode]).toEqual(['closed', 0]);
      await proxy.stop();
    });

    it('keeps its records through a crash of the server', async () => {
      await start({ workerId: 3, leaseMs: 600_000 });
      await server.crash!();
      await server.resume!();
      const leases = await eventually(() => listLeases(store, namespace));
      expect(leases).toMatchObject([{ workerId: 3, state: 'held' }]);
    });
  });
}
