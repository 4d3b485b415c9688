import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { startCluster } from './cluster.js';
import { freePort, launch } from './processes.js';
import { locate } from './programs.js';

export type ZookeeperCluster = Awaited<ReturnType<typeof startZookeeper>>;

interface Options {
  /** More lines for zoo.cfg. */
  settings?: string[];
  /** The port through which the first member follows another, such as a proxy's. */
  detour?: (quorumPort: number) => Promise<number>;
}

async function isLeader(port: number) {
  const socket = connect({ port, host: '127.0.0.1', signal: AbortSignal.timeout(2000) });
  socket.write('srvr');
  const mode = /Mode: (\w+)/.exec(await text(socket))?.[1];
  if (!mode) throw new Error('ZooKeeper is not serving yet.');
  return mode !== 'follower';
}

/** A standalone server or an ensemble on free loopback ports, with temporary data. */
export async function startZookeeper(size = 1, { settings = [], detour }: Options = {}) {
  const cwd = mkdtempSync(join(tmpdir(), 'snowflake-zk-'));
  const data = join(cwd, 'data');
  const members: { id: number; port: number; quorumPort: number; electionPort: number }[] = [];
  while (members.length < size) {
    const [port, quorumPort, electionPort] = [await freePort(), await freePort(), await freePort()];
    members.push({ id: members.length + 1, port, quorumPort, electionPort });
  }

  for (const { id, port } of members) {
    const dataDir = join(data, String(id));
    const config = [
      `dataDir=${dataDir}`,
      `clientPort=${port}`,
      'clientPortAddress=127.0.0.1',
      'admin.enableServer=false',
      'maxClientCnxns=0',
      // A silent leader is replaced after 4 s.
      'tickTime=2000',
      'syncLimit=2',
      'initLimit=5',
      ...settings,
    ];
    for (const peer of size > 1 ? members : []) {
      const via = detour && id === 1 && peer.id !== 1 ? await detour(peer.quorumPort) : undefined;
      config.push(`server.${peer.id}=127.0.0.1:${via ?? peer.quorumPort}:${peer.electionPort}`);
    }
    mkdirSync(dataDir, { recursive: true });
    writeFileSync(join(dataDir, 'myid'), String(id));
    writeFileSync(join(cwd, `${id}.cfg`), config.join('\n'));
  }

  const java = ['-Xmx256m', '-XX:TieredStopAtLevel=1', '-cp', locate('zookeeper')];
  const main = 'org.apache.zookeeper.server.quorum.QuorumPeerMain';
  const cluster = await startCluster(
    cwd,
    members.map(({ id, port }) => ({
      port,
      boot: () => launch('java', [...java, main, `${id}.cfg`], { cwd }, () => isLeader(port)),
      isLeader: () => isLeader(port),
    })),
  );

  return {
    ...cluster,
    port: members[0].port,
    /** Copies the data folders. The result restores every member from its copy. */
    backUp: async () => {
      const backup = mkdtempSync(join(cwd, 'backup-'));
      cpSync(data, backup, { recursive: true });
      return async () => {
        await cluster.crash();
        rmSync(data, { recursive: true });
        cpSync(backup, data, { recursive: true });
        await cluster.resume();
      };
    },
  };
}
