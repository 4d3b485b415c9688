import { createGenerator, type LeaseStore } from 'nestjs-snowflake-id/core';
import { etcdStore } from 'nestjs-snowflake-id/etcd';
import { zookeeperStore } from 'nestjs-snowflake-id/zookeeper';
import type { Cluster } from '../support/cluster.js';
import { startEtcd } from '../support/etcd.js';
import { startZookeeper } from '../support/zookeeper.js';

const MEMBERS = 3;
const AT_ONCE = 4;

export interface StartUps {
  name: string;
  started: number;
  /** The message of each start-up that failed. */
  failures: string[];
  slowestMs: number;
}

/** Starts this many generators on each kind of cluster, while one member of three is silent. */
export async function runSilentMember(
  startUps: number,
  kinds: readonly string[] = ['etcd', 'zookeeper'],
): Promise<StartUps[]> {
  const results: StartUps[] = [];
  if (kinds.includes('etcd')) {
    const cluster = await startEtcd(MEMBERS);
    const hosts = hostsOf(cluster);
    const auth = { username: 'root', password: 'secret' };
    try {
      results.push(await startAll('etcd', cluster, startUps, () => etcdStore({ hosts })));
      await cluster.requireLogin(auth.password);
      const withLogin = () => etcdStore({ hosts, auth });
      results.push(await startAll('etcd with auth', cluster, startUps, withLogin));
    } finally {
      await cluster.stop();
    }
  }
  if (kinds.includes('zookeeper')) {
    const cluster = await startZookeeper(MEMBERS);
    const open = () => zookeeperStore({ connectionString: hostsOf(cluster) });
    results.push(
      await startAll('ZooKeeper', cluster, startUps, open).finally(() => cluster.stop()),
    );
  }
  return results;
}

const hostsOf = ({ ports }: Cluster) => ports.map((port) => `127.0.0.1:${port}`).join();

/** Each member is silent for a third of the start-ups. The first of them meet an election. */
async function startAll(name: string, cluster: Cluster, count: number, open: () => LeaseStore) {
  const result: StartUps = { name, started: 0, failures: [], slowestMs: 0 };

  async function startOne() {
    const began = performance.now();
    try {
      const ids = await createGenerator({ store: open() });
      result.slowestMs = Math.max(result.slowestMs, performance.now() - began);
      ids.nextId();
      await ids.close();
      result.started++;
    } catch (error) {
      result.failures.push((error as Error).message);
    }
  }

  const leader = await cluster.leader();
  let begun = 0;
  for (let turn = 0; turn < MEMBERS; turn++) {
    const startInTurn = async () => {
      while (begun < (count * (turn + 1)) / MEMBERS) {
        begun++;
        await startOne();
      }
    };
    cluster.silence((leader + turn) % MEMBERS);
    await Promise.all(Array.from({ length: AT_ONCE }, startInTurn));
    await cluster.resume();
  }
  return result;
}
