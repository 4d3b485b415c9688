// What the etcd and ZooKeeper stores must do on a cluster of three.
import { afterAll, afterEach, beforeAll, expect, it } from '@jest/globals';
import { describeWith } from '../support/describe-with.js';
import { startEtcd } from '../support/etcd.js';
import { eventually } from '../support/processes.js';
import { startProxy } from '../support/proxy.js';
import { openStore, STORE_PROGRAMS } from '../support/stores.js';
import { startZookeeper } from '../support/zookeeper.js';
import {
  closeAfterTest,
  connect,
  newNamespace,
  read,
  start,
  workerIdOf,
} from './cluster-clients.js';
import { script } from './script.js';

for (const [kind, startCluster] of [
  ['etcd', startEtcd],
  ['zookeeper', startZookeeper],
] as const) {
  describeWith(...STORE_PROGRAMS[kind])(`three ${kind} members`, () => {
    let cluster: Awaited<ReturnType<typeof startCluster>>;
    const open = (ports = cluster.ports) => openStore({ kind, ports });

    beforeAll(async () => void (cluster = await startCluster(3)));
    afterEach(() => cluster.resume());
    afterAll(() => cluster.stop());

    /** A store whose connection is at the first proxy. The second lets later ones through. */
    async function behindTwoProxies<T>(begin: (ports: number[]) => Promise<T>) {
      const [used, spare] = await Promise.all(
        cluster.ports.slice(0, 2).map((port) => startProxy(port)),
      );
      closeAfterTest({ close: () => Promise.all([used.stop(), spare.stop()]) });
      spare.set('drop');
      const begun = await begin([used.port, spare.port]);
      spare.set('pass');
      return { used, begun };
    }

    it('give the same mark, which a write does not change', async () => {
      const namespace = newNamespace();
      await start(await open(), { namespace });
      await eventually(async () => {
        const marks = new Set<string | undefined>();
        for (const port of cluster.ports) {
          await start(await open([port]), { namespace });
          marks.add((await read(await open([port]), namespace, ['absent'])).mark);
          marks.add((await read(await open([port]), namespace)).mark);
        }
        expect([...marks]).toEqual([expect.any(String)]);
      });
    });

    it('report no write as done under a mark from before an election', async () => {
      const namespace = newNamespace();
      await start(await open(), { namespace });
      const { mark } = await read(await open(), namespace);
      await cluster.crashLeader();
      await cluster.resume();
      const connection = await connect(await open());
      const write = { namespace, key: 'a', version: undefined, value: '{}' };
      expect(await connection.compareAndSet({ ...write, mark })).toBe(false);
      const fresh = await connection.read(namespace, []);
      expect(await connection.compareAndSet({ ...write, key: 'b', mark: fresh.mark })).toBe(true);
    });

    it('let generators start, and their process end, when the leader falls silent', async () => {
      const at = { kind, ports: cluster.ports };
      cluster.silence(await cluster.leader());
      const { next, exitCode } = script(
        `const start = async () => createGenerator({ ...input.options, store: await openStore(input.at) });
         const crowd = await Promise.all(Array.from({ length: 12 }, start));
         say(new Set(crowd.map((ids) => ids.decode(ids.nextId()).workerId)).size);
         await Promise.all(crowd.map((ids) => ids.close()));`,
        { at, options: { namespace: newNamespace() } },
      );
      expect([await next(), await exitCode]).toEqual([12, 0]);
    });

    it('let a holder keep its worker ID when its member falls silent', async () => {
      const options = { namespace: newNamespace(), leaseMs: 6000, workerId: 7 };
      const { used, begun } = await behindTwoProxies(async (ports) =>
        start(await open(ports), options),
      );
      used.set('stall');
      await eventually(() => expect(begun.events).toContain('leaseRecovered'));
      expect(begun.events).not.toContain('leaseLost');
      expect(workerIdOf(begun.ids)).toBe(7);
    });

    it('fail no read when the member in use goes away', async () => {
      const { used, begun } = await behindTwoProxies(async (ports) => connect(await open(ports)));
      used.set('drop');
      expect((await begun.read(newNamespace())).entries.size).toBe(0);
    });
  });
}
