// Processes of the last release and of this one, in one pool.
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { Generator } from '../../libs/snowflake/src/generator/generator.js';
import { listLeases } from '../../libs/snowflake/src/lease/list-leases.js';
import { LOSSES, simulateLoss } from '../simulation/losses.js';
import { describeWith } from '../support/describe-with.js';
import { stopProcess } from '../support/processes.js';
import { releasedLibrary } from '../support/released.js';
import * as stores from '../support/stores.js';
import { script } from './script.js';

const RELEASED = `
  const load = (entry) => import(\`\${input.released}/\${entry}.js\`);
  const core = await load('core');
  const { kind, ports: [port], stateDir } = input.at;
  const host = \`127.0.0.1:\${port}\`;
  const store = await {
    local: () => core.localStore({ stateDir }),
    postgres: async () => (await load(kind)).postgresStore({ connectionString: \`postgres://postgres@\${host}/postgres\` }),
    mysql: async () => (await load(kind)).mysqlStore({ uri: \`mysql://root@\${host}/app\` }),
    etcd: async () => (await load(kind)).etcdStore({ hosts: host }),
    zookeeper: async () => (await load(kind)).zookeeperStore({ connectionString: host }),
  }[kind]();
  const ids = await core.createGenerator({ ...input.options, store });`;
const PRESENT = `const ids = await createGenerator({ ...input.options, store: await openStore(input.at) });`;
const SERVE = `
  for await (const _ of process.stdin) say(String((await ids.nextIdsAsync(1))[0]));
  await ids.close();`;

it.each(Object.keys(LOSSES))('repeats no ID in a pool of both when %s', async (loss) => {
  const { Generator: Released } = await import(`${releasedLibrary()}/generator/generator.js`);
  const { failure, ids } = await simulateLoss({ Generator, Released }, loss, 8);
  expect(failure).toBeUndefined();
  expect(ids).toBeGreaterThan(800);
});

for (const name of ['postgres', 'mysql', 'etcd', 'zookeeper', 'local'] as const) {
  describeWith(...stores.STORE_PROGRAMS[name])(`a rollout on the ${name} store`, () => {
    let server: stores.StoreServer;
    beforeAll(async () => void (server = await stores.startStore(name)));
    afterAll(() => server.stop());

    async function run(version: string, options: object, released = releasedLibrary()) {
      const input = { at: server.address, released, options };
      const { child, next, exitCode } = script(version + SERVE, input);
      const take = async () => (child.stdin.write('.'), BigInt(await next()));
      const first = await take();
      const close = () => (child.stdin.end(), exitCode);
      return { child, first, take, close, workerId: Number((first >> 12n) & 1023n) };
    }

    it('shares a full pool between both, and hands worker IDs on in both directions', async () => {
      const options = { namespace: 'shared', workerIdRange: [0, 3] };
      const running = [];
      for (const version of [RELEASED, PRESENT, RELEASED, PRESENT]) {
        running.push(await run(version, options));
      }
      expect(new Set(running.map(({ workerId }) => workerId)).size).toBe(4);

      for (const [at, version] of [PRESENT, RELEASED].entries()) {
        const last = await running[at].take();
        expect(await running[at].close()).toBe(0);
        const successor = await run(version, options);
        expect(successor.workerId).toBe(running[at].workerId);
        expect(successor.first).toBeGreaterThan(last);
      }
    });

    it('lends the worker ID of an idle lazy process to the last release', async () => {
      const options = { namespace: 'lent', workerIdRange: [0, 1] };
      const neighbour = await run(RELEASED, options);
      const lazy = await run(PRESENT, { ...options, lazy: true, leaseMs: 1000 });
      expect(lazy.workerId).not.toBe(neighbour.workerId);

      const borrower = await run(RELEASED, options);
      expect(borrower.workerId).toBe(lazy.workerId);
      expect(borrower.first).toBeGreaterThan(lazy.first);
      const again = lazy.take();
      const last = await borrower.take();
      expect(await borrower.close()).toBe(0);
      expect(await again).toBeGreaterThan(last);
    });

    // The release that wrote format 1 had no MySQL store.
    const formats = name === 'mysql' ? ([2, 'last'] as const) : ([1, 2, 'last'] as const);
    const crashes = formats.flatMap((format) => [
      { format, lazy: false },
      ...(name === 'postgres' ? [{ format, lazy: true }] : []),
    ]);
    it.each(crashes)('starts above what a crash left: %j', async ({ format, lazy }) => {
      const options = { namespace: `crashed-${format}-${lazy}`, workerId: 4, leaseMs: 2000 };
      await stopProcess((await run(RELEASED, options, releasedLibrary(format))).child);
      const [record] = await listLeases(await stores.openStore(server.address), options.namespace);
      expect(record).toMatchObject({ workerId: 4, pid: expect.any(Number) });
      const { first } = await run(PRESENT, { ...options, lazy });
      expect(Number(first >> 22n) + 1288834974657).toBeGreaterThan(record.reservedUntil);
    });
  });
}
