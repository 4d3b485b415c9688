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

describeWith('zookeeper')('ZooKeeper with auth', () => {
  it('keeps the records from other identities', async () => {
    const server = await startZookeeper();
    const connectionString = `127.0.0.1:${server.port}`;
    const auth = { scheme: 'digest', credentials: `app:${password}` };
    try {
      await (await createGenerator({ store: zookeeperStore({ connectionString, auth }) })).close();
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
    const post = (path: string, body: object) =>
      fetch(`http://${hosts}/v3/auth/${path}`, { method: 'POST', body: JSON.stringify(body) });
    try {
      await post('user/add', { name: 'root', password });
      await post('role/add', { name: 'root' });
      await post('user/grant', { user: 'root', role: 'root' });
      await post('enable', {});
      const store = etcdStore({ hosts, auth: { username: 'root', password } });
      await (await createGenerator({ store })).close();
      await expect(createGenerator({ store: etcdStore({ hosts }) })).rejects.toThrow(/user name/);
    } finally {
      await cluster.stop();
    }
  });
});
