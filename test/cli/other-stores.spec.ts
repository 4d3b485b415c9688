import { expect, it } from '@jest/globals';
import { describeWith } from '../support/describe-with.js';
import { startEtcd } from '../support/etcd.js';
import { startZookeeper } from '../support/zookeeper.js';
import { objectsOf, run } from './run.js';

/** The login is `root` with the password `s@e:cret`, and `wrong` must be refused. */
async function expectLeasesAt(scheme: string, hosts: string) {
  const store = ['--json', '--store', `${scheme}://root:s%40e:cret@${hosts}`];
  const made = await run(['generate', ...store]);
  expect(made).toMatchObject({ code: 0, stderr: '' });
  expect(objectsOf((await run(['workers', ...store])).stdout)).toMatchObject([
    { workerId: objectsOf(made.stdout)[0].workerId, state: 'released' },
  ]);
  const refused = await run(['workers', '--store', `${scheme}://root:wrong@${hosts}`]);
  expect(refused).toMatchObject({ code: 1, stdout: '' });
  expect(refused.stderr).not.toContain('wrong');
}

describeWith('etcd-server')('on etcd', () => {
  it('leases with a login and a list of hosts', async () => {
    const server = await startEtcd();
    const host = `127.0.0.1:${server.ports[0]}`;
    try {
      await server.requireLogin('s@e:cret');
      await expectLeasesAt('etcd', `${host}, ${host}`);
    } finally {
      await server.stop();
    }
  });
});

describeWith('zookeeper')('on ZooKeeper', () => {
  it('leases with a login', async () => {
    const server = await startZookeeper();
    try {
      await expectLeasesAt('zookeeper', `127.0.0.1:${server.port}/`);
    } finally {
      await server.stop();
    }
  });
});
