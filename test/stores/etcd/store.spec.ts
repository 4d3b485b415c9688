import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { Etcd3 } from 'etcd3';
import { etcdStore } from 'nestjs-snowflake-id/etcd';
import { describeWith } from '../../support/describe-with.js';
import { type EtcdCluster, startEtcd } from '../../support/etcd.js';
import { eventually } from '../../support/processes.js';
import { startProxy } from '../../support/proxy.js';
import {
  closeAfterTest,
  collidesAfter,
  connect,
  expectPileToBeReused,
  hostsAt,
  newNamespace,
  read,
  start,
} from '../cluster-clients.js';

const withEtcd = describeWith('etcd-server', 'etcd-client');

it('refuses a mix of hosts with and without TLS', () => {
  expect(() => etcdStore({ hosts: 'https://127.0.0.1:1, 127.0.0.1:2' })).toThrow(
    /all start with https/,
  );
});

withEtcd('the etcd store', () => {
  let server: EtcdCluster;
  const open = () => etcdStore({ hosts: hostsAt(...server.ports) });

  beforeAll(async () => void (server = await startEtcd()));
  afterAll(() => server.stop());

  it('opens a namespace with 25,000 expired records, and reuses them', async () => {
    const client = closeAfterTest(new Etcd3({ hosts: hostsAt(...server.ports) }));
    await expectPileToBeReused(open(), (namespace, records) =>
      client.kv.txn({
        success: records.map(([key, value]) => ({
          request_put: {
            key: Buffer.from(`snowflake-id/${namespace}/${key}`),
            value: Buffer.from(value),
          },
        })),
      }),
    );
    await server.etcdctl('del', '--prefix', 'snowflake-id/');
  });

  it('refuses a write under the mark from before the keys were deleted', async () => {
    const namespace = newNamespace();
    await (await start(open(), { namespace })).ids.close();
    const connection = await connect(open());
    const { mark } = await connection.read(namespace, []);
    await server.etcdctl('del', '--prefix', `snowflake-id/${namespace}/`);
    await start(open(), { namespace });
    const write = { namespace, key: 'a', version: undefined, value: '{}', mark };
    expect(await connection.compareAndSet(write)).toBe(false);
    expect((await connection.read(namespace, ['a'])).entries.size).toBe(0);
  });

  describe('after etcdctl snapshot restore', () => {
    const backUpFor = (token: string) => async () => {
      const restore = await server.backUp();
      return () => restore(`--initial-cluster-token=${token}`);
    };

    it("keeps a newcomer off a forgotten holder's worker ID, given a new token", async () => {
      expect(await collidesAfter(backUpFor('new'), open)).toBe(false);
    });

    it('does so with the same token, if there had been an election', async () => {
      await (
        await backUpFor('same')()
      )();
      await server.crash();
      await server.resume();
      expect(await collidesAfter(backUpFor('same'), open)).toBe(false);
    });

    it('cannot tell with the same token and no election, as the docs say', async () => {
      await (
        await backUpFor('same')()
      )();
      expect(await collidesAfter(backUpFor('same'), open)).toBe(true);
    });

    it('refuses a write from a lost version whose revision has come again', async () => {
      const namespace = newNamespace();
      const path = `snowflake-id/${namespace}/a`;
      const put = async (value: string) =>
        JSON.parse(await server.etcdctl('put', path, value, '-w', 'json')).header.revision;
      const restore = await server.backUp();
      const revision = await put('"lost"');
      const { version } = (await read(open(), namespace)).entries.get('a')!;
      await restore();
      expect(await put('"new"')).toBe(revision);
      const connection = await connect(open());
      expect(await connection.compareAndSet({ namespace, key: 'a', version, value: '{}' })).toBe(
        false,
      );
    });
  });
});

withEtcd('an etcd that has reached its quota', () => {
  it('names the compaction setting, and works again after the steps that it gives', async () => {
    const server = await startEtcd(1, { 'quota-backend-bytes': 1_000_000 });
    closeAfterTest({ close: () => server.stop() });
    const store = etcdStore({ hosts: hostsAt(...server.ports) });
    const { ids, events } = await start(store, { leaseMs: 1000 });
    const fill = () => server.etcdctl('put', 'history', 'x'.repeat(100_000));
    await eventually(() => expect(fill()).rejects.toThrow(/space exceeded/));
    await eventually(() => expect(() => ids.nextId()).toThrow('No ID can be issued'));
    expect(ids.status().reason).toMatch(/quota.*--auto-compaction-retention/);

    const [{ Status }] = JSON.parse(await server.etcdctl('endpoint', 'status', '-w', 'json'));
    await server.etcdctl('compact', String(Status.header.revision), '--physical');
    await server.etcdctl('defrag', '--cluster');
    await server.etcdctl('alarm', 'disarm');
    await eventually(() => expect(events).toContain('leaseRecovered'));
  });
});

withEtcd('etcd with auth', () => {
  let server: EtcdCluster;
  const auth = { username: 'orders', password: 'secret' };
  const open = (login = auth, port = server.ports[0]) =>
    etcdStore({ hosts: hostsAt(port), auth: login });

  beforeAll(async () => {
    server = await startEtcd();
    await server.etcdctl('user', 'add', 'orders:secret');
    await server.etcdctl('role', 'add', 'leases');
    await server.etcdctl(
      'role',
      'grant-permission',
      'leases',
      '--prefix',
      'readwrite',
      'snowflake-id/default/',
    );
    await server.etcdctl('user', 'grant-role', 'orders', 'leases');
    await server.requireLogin('root');
  });
  afterAll(() => server.stop());

  it("needs no more than its namespace's prefix", async () => {
    await start(open());
    await expect(read(open(), 'other')).rejects.toThrow(/permission denied/);
  });

  it('says that a password is wrong, though another member is silent', async () => {
    const silent = await startProxy(server.ports[0]);
    closeAfterTest({ close: () => silent.stop() });
    silent.set('stall');
    const hosts = hostsAt(silent.port, ...server.ports);
    const store = etcdStore({ hosts, auth: { ...auth, password: 'wrong' } });
    await expect(connect(store)).rejects.toThrow(/refused the login/);
  });

  it('logs in again when its token is no longer valid', async () => {
    const connection = await connect(open());
    await server.etcdctl('--user=root:root', 'auth', 'disable');
    await server.etcdctl('auth', 'enable');
    const write = { namespace: 'default', key: 'a', version: undefined, value: '{}' };
    expect(await connection.compareAndSet(write)).toBe(true);
  });

  it('recovers at the same address after a connection has hung for good', async () => {
    const proxy = await startProxy(server.ports[0]);
    closeAfterTest({ close: () => proxy.stop() });
    const { ids, events } = await start(open(auth, proxy.port), { leaseMs: 1000 });
    proxy.set('stall');
    // The first failure is the renewal's. The second is a new login's.
    await eventually(() => expect(ids.status().counters.failedRenewals).toBeGreaterThan(1));
    proxy.set('pass');
    await eventually(() => expect(events).toContain('leaseRecovered'));
  });
});
