import { inspect } from 'node:util';
import { expect, it } from '@jest/globals';
import { createGenerator } from 'nestjs-snowflake-id/core';
import { etcdStore } from 'nestjs-snowflake-id/etcd';
import { postgresStore } from 'nestjs-snowflake-id/postgres';
import { zookeeperStore } from 'nestjs-snowflake-id/zookeeper';
import { describeWith } from '../support/describe-with.js';
import { startEtcd } from '../support/etcd.js';
import { startProxy } from '../support/proxy.js';
import { startZookeeper } from '../support/zookeeper.js';

const password = 'hunter2';

it('keeps credentials out of errors and out of a logged store', async () => {
  const refusing = await startProxy(0);
  refusing.set('drop');
  const host = `127.0.0.1:${refusing.port}`;
  const stores = [
    postgresStore({ connectionString: `postgres://app:${password}@${host}/app` }),
    postgresStore({ connectionString: `postgres://app:${password}#x@${host}/app` }),
    etcdStore({ hosts: host, auth: { username: 'app', password } }),
    zookeeperStore({
      connectionString: host,
      auth: { scheme: 'digest', credentials: `app:${password}` },
    }),
  ];
  const errors = await Promise.all(
    stores.map((store) => createGenerator({ store }).catch((e) => e)),
  );
  await refusing.stop();
  expect(errors.map(({ code }) => code)).toEqual(stores.map(() => 'STORE_UNAVAILABLE'));
  expect(inspect([errors, stores], { depth: null, showHidden: true })).not.toContain(password);
});

it.each([
  `app:${password}@127.0.0.1:1`,
  `http://app:${password}@127.0.0.1:1`,
  '127.0.0.1:218100',
  '',
  undefined,
])('refuses the address %s without repeating it', (address) => {
  const refusal =
    /^\w+ must name each server as "host:port" or "\[IPv6 address]:port"\. [\w ]+"auth"\.$/;
  expect(() => etcdStore({ hosts: address! })).toThrow(refusal);
  expect(() => zookeeperStore({ connectionString: address! })).toThrow(refusal);
});

it.each([
  { connectionString: undefined },
  { connectionString: '' },
  `postgres://app:${password}@db/app`,
  undefined,
])('refuses postgresStore(%j), which names no database', (config) => {
  expect(() => postgresStore(config as never)).toThrow(/^postgresStore needs [^@]*$/);
});

describeWith('zookeeper')('ZooKeeper with auth', () => {
  it('keeps the records from other identities', async () => {
    const server = await startZookeeper();
    const connectionString = `127.0.0.1:${server.port}`;
    const auth = { scheme: 'digest', credentials: `app:${password}` };
    try {
      // The second connection must log in before it reads the nodes that the first has made.
      const store = zookeeperStore({ connectionString, auth });
      await (await createGenerator({ store })).close();
      await (await createGenerator({ store })).close();
      const stranger = createGenerator({ store: zookeeperStore({ connectionString }) });
      await expect(stranger).rejects.toThrow(/NO_AUTH/);
    } finally {
      await server.stop();
    }
  });
});

describeWith('etcd-server')('etcd with auth', () => {
  it('passes the user name and password on', async () => {
    const cluster = await startEtcd();
    const hosts = `127.0.0.1:${cluster.ports[0]}`;
    try {
      await cluster.requireLogin(password);
      const store = etcdStore({ hosts, auth: { username: 'root', password } });
      await (await createGenerator({ store })).close();
      await expect(createGenerator({ store: etcdStore({ hosts }) })).rejects.toThrow(/user name/);
    } finally {
      await cluster.stop();
    }
  });
});
