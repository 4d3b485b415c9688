import type { ChildProcess } from 'node:child_process';
import { rmSync } from 'node:fs';
import { eventually, stopProcess } from './processes.js';

export type Cluster = Awaited<ReturnType<typeof startCluster>>;

export interface ClusterMember {
  port: number;
  boot(): Promise<ChildProcess>;
  /** Throws unless the member serves. */
  isLeader(): Promise<boolean>;
}

/** Starts the members of an etcd or ZooKeeper cluster, and gives the faults that they can meet. */
export async function startCluster(folder: string, members: ClusterMember[]) {
  const children = await Promise.all(members.map((member) => member.boot()));
  const crash = () => Promise.all(children.map((child) => stopProcess(child)));
  const leader = () =>
    eventually(async () => {
      const index = (await Promise.all(members.map((member) => member.isLeader()))).indexOf(true);
      if (index < 0) throw new Error('No member calls itself the leader.');
      return index;
    });

  return {
    ports: members.map(({ port }) => port),
    /** The leader's index, once every member serves. */
    leader,
    crash,
    crashMember: (index: number) => stopProcess(children[index]),
    crashLeader: async () => stopProcess(children[await leader()]),
    /** Freezes a member. Its port still accepts connections, and nothing answers. */
    silence: (index: number) => void children[index].kill('SIGSTOP'),
    /** Brings back the members that were crashed or silenced. */
    async resume() {
      const revive = async (child: ChildProcess, index: number) => {
        if (child.signalCode) children[index] = await members[index].boot();
        else child.kill('SIGCONT');
      };
      await Promise.all(children.map(revive));
      await leader();
    },
    async stop() {
      await crash();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
