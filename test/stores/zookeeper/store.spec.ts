import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { type AddressInfo, connect as connectSocket, createServer } from 'node:net';
import { networkInterfaces } from 'node:os';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { zookeeperStore } from 'nestjs-snowflake-id/zookeeper';
import zookeeper from 'node-zookeeper-client';
import { describeWith } from '../../support/describe-with.js';
import { eventually } from '../../support/processes.js';
import { type FaultProxy, startProxy } from '../../support/proxy.js';
import { startZookeeper, type ZookeeperCluster } from '../../support/zookeeper.js';
import {
  closeAfterTest,
  collidesAfter,
  connect,
  expectPileToBeReused,
  hostsAt,
  newNamespace,
  read,
  start,
  workerIdOf,
} from '../cluster-clients.js';

const { ACL, Id, Permission } = zookeeper;
const anyone = (permission: number) => new ACL(permission, new Id('world', 'anyone'));
const loginOf = (user: string) => ({ scheme: 'digest', credentials: `${user}:secret` });
function user(name: string, permission = Permission.ALL) {
  const digest = createHash('sha1').update(loginOf(name).credentials).digest('base64');
  return new ACL(permission, new Id('digest', `${name}:${digest}`));
}

/** The plain client, logged in as `admin`. */
async function administrator(port: number) {
  const client = closeAfterTest(zookeeper.createClient(hostsAt(port)));
  client.addAuthInfo('digest', Buffer.from(loginOf('admin').credentials));
  client.connect();
  await once(client, 'connected');
  const call = (method: string, ...args: unknown[]) =>
    promisify(Reflect.get(client, method)).call(client, ...args);
  return { client, call };
}

it.each(['127.0.0.1:1/a//b', '127.0.0.1:1/../a', 'zookeeper://127.0.0.1:1', '::1:2181'])(
  'refuses the connection string %s',
  (connectionString) => {
    expect(() => zookeeperStore({ connectionString })).toThrow(/"\[IPv6 address]:port"/);
  },
);

describeWith('zookeeper')('the ZooKeeper store', () => {
  let server: ZookeeperCluster;
  const open = (chroot = '', login?: string) =>
    zookeeperStore({
      connectionString: hostsAt(server.port) + chroot,
      auth: login ? loginOf(login) : undefined,
    });

  beforeAll(async () => void (server = await startZookeeper()));
  afterAll(() => server.stop());

  /** Makes a chroot that stands in for an installation of its own, and these nodes in it. */
  async function installation(nodes: Record<string, zookeeper.ACL[]>) {
    const chroot = `/${newNamespace()}`;
    const { call } = await administrator(server.port);
    for (const path of Object.keys(nodes)) await call('create', chroot + path);
    for (const [path, acl] of Object.entries(nodes)) await call('setACL', chroot + path, acl);
    return chroot;
  }

  describe('connectionString', () => {
    it('may have spaces, and a slash after its chroot', async () => {
      const chroot = await installation({ '': [anyone(Permission.ALL)] });
      const refusing = await startProxy(server.port);
      closeAfterTest({ close: () => refusing.stop() });
      refusing.set('drop');
      const connectionString = ` ${hostsAt(refusing.port)} , ${hostsAt(server.port)} ${chroot}/\n`;
      await start(zookeeperStore({ connectionString }), { workerId: 1 });
      const { call } = await administrator(server.port);
      expect(await call('getChildren', `${chroot}/snowflake-id/default`)).toContain('worker-0-1');
    });

    const hasIpv6 = Object.values(networkInterfaces())
      .flat()
      .some((it) => it?.address === '::1');
    (hasIpv6 ? it : it.skip)('may have an IPv6 address', async () => {
      const relay = createServer((client) => {
        const upstream = connectSocket(server.port, '127.0.0.1');
        for (const socket of [client, upstream]) socket.on('error', () => {});
        client.pipe(upstream).pipe(client);
      });
      await once(closeAfterTest(relay).listen(0, '::1'), 'listening');
      const connectionString = `[::1]:${(relay.address() as AddressInfo).port}`;
      const { ids } = await start(zookeeperStore({ connectionString }), { workerId: 6 });
      expect(workerIdOf(ids)).toBe(6);
    });

    it('is refused, by name, if its chroot does not exist', async () => {
      await expect(start(open('/no/such'))).rejects.toMatchObject({
        code: 'STORE_NOT_SET_UP',
        message: expect.stringContaining('The chroot /no/such does not exist'),
      });
    });
  });

  describe('permissions', () => {
    const readOnly = [anyone(Permission.READ), user('admin')];

    it.each([
      ['/snowflake-id', { '/snowflake-id': [user('orders')] }],
      [
        "the namespace's node",
        { '/snowflake-id': readOnly, '/snowflake-id/default': [user('orders')] },
      ],
    ])('need no more than %s under a read-only root', async (_, nodes) => {
      const chroot = await installation({ '': readOnly, ...nodes });
      expect(workerIdOf((await start(open(chroot, 'orders'), { workerId: 2 })).ids)).toBe(2);
    });

    it('are named when they are missing', async () => {
      const chroot = await installation({ '': readOnly });
      await expect(start(open(chroot, 'orders'))).rejects.toMatchObject({
        code: 'STORE_NOT_SET_UP',
        message: expect.stringMatching(
          `create ${chroot}/snowflake-id \\(NO_AUTH\\).*administrator`,
        ),
      });
    });

    it('let a second login have a namespace of its own, closed to the first', async () => {
      const chroot = await installation({ '': [anyone(Permission.ALL)] });
      await start(open(chroot, 'orders'), { namespace: 'orders' });
      await start(open(chroot, 'billing'), { namespace: 'billing' });
      await expect(read(open(chroot, 'orders'), 'billing')).rejects.toThrow(/NO_AUTH/);
    });

    it("let the logins that a namespace's node names share its pool, and no other", async () => {
      const shared = [user('orders'), user('billing'), anyone(Permission.READ)];
      const chroot = await installation({
        '': readOnly,
        '/snowflake-id': readOnly,
        '/snowflake-id/default': shared,
      });
      for (const login of ['orders', 'billing', 'orders']) {
        await (await start(open(chroot, login), { workerId: 3 })).ids.close();
      }
      await expect(read(open(chroot), 'default')).rejects.toThrow(/NO_AUTH/);
    });

    it('say that a scheme is unknown', async () => {
      const auth = { scheme: 'digets', credentials: 'orders:secret' };
      const store = zookeeperStore({ connectionString: hostsAt(server.port), auth });
      await expect(connect(store)).rejects.toThrow(/refused the login/);
    });
  });

  it('refuses a write under the mark, or from a version, from before the nodes were deleted', async () => {
    const namespace = newNamespace();
    const connection = await connect(open());
    const write = { namespace, key: 'a', version: undefined };
    const fill = async (value: string) => {
      await (await start(open(), { namespace })).ids.close();
      await connection.compareAndSet({ ...write, value });
    };
    await fill('"lost"');
    const { mark, entries } = await connection.read(namespace);
    await (await administrator(server.port)).call('removeRecursive', `/snowflake-id/${namespace}`);
    await fill('"new"');
    const { version } = entries.get('a')!;
    expect(await connection.compareAndSet({ ...write, version, value: '{}' })).toBe(false);
    expect(await connection.compareAndSet({ ...write, key: 'b', mark, value: '{}' })).toBe(false);
  });

  it('cannot tell that a standalone server was restored, as the docs say', async () => {
    expect(await collidesAfter(server.backUp, open)).toBe(true);
  });

  it('opens a namespace with 25,000 expired records, and reuses them', async () => {
    const { client } = await administrator(server.port);
    await expectPileToBeReused(open(), (namespace, records) => {
      const batch = client.transaction();
      for (const [key, value] of records)
        batch.create(`/snowflake-id/${namespace}/${key}`, Buffer.from(value));
      return promisify(batch.commit.bind(batch))();
    });
  });
});

describeWith('zookeeper')('a ZooKeeper server that demands SASL', () => {
  it('gives an error, and no crash, though the client does not know its code', async () => {
    const server = await startZookeeper(1, {
      settings: [
        'sessionRequireClientSASLAuth=true',
        'authProvider.1=org.apache.zookeeper.server.auth.SASLAuthenticationProvider',
      ],
    });
    closeAfterTest({ close: () => server.stop() });
    await expect(
      connect(zookeeperStore({ connectionString: hostsAt(server.port) })),
    ).rejects.toThrow(/-124/);
  });
});

describeWith('zookeeper')('a ZooKeeper ensemble', () => {
  let ensemble: ZookeeperCluster;
  const links: FaultProxy[] = [];
  const open = (...ports: number[]) => zookeeperStore({ connectionString: hostsAt(...ports) });

  beforeAll(async () => {
    ensemble = await startZookeeper(3, {
      // With local sessions, a member accepts a client without asking the leader.
      settings: ['localSessionsEnabled=true', 'localSessionsUpgradingEnabled=true', 'syncLimit=5'],
      async detour(port) {
        links.push(await startProxy(port));
        return links.at(-1)!.port;
      },
    });
  });
  afterAll(async () => {
    await ensemble.stop();
    await Promise.all(links.map((link) => link.stop()));
  });

  it('raises no alarm when a holder must move and a member lags', async () => {
    const [lagging, current] = ensemble.ports;
    const proxy = await startProxy(current);
    closeAfterTest({ close: () => proxy.stop() });
    const options = { namespace: newNamespace(), leaseMs: 6000, workerId: 5 };
    const witness = await administrator(lagging);
    for (const link of links) link.set('stall');
    const { ids, events } = await start(open(lagging, proxy.port), options);
    expect(await witness.call('exists', `/snowflake-id/${options.namespace}`)).toBe(null);

    proxy.set('drop');
    await eventually(() => expect(events).toContain('renewalFailed'));
    for (const mode of ['drop', 'pass'] as const) links.forEach((link) => link.set(mode));
    await eventually(() => expect(events).toContain('leaseRecovered'));
    expect(events).not.toContain('leaseLost');
    expect(workerIdOf(ids)).toBe(5);
  });

  it("keeps a newcomer off a forgotten holder's worker ID after a restore", async () => {
    expect(await collidesAfter(ensemble.backUp, () => open(...ensemble.ports))).toBe(false);
  });
});
