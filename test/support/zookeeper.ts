import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { freePort, launch, stopProcess } from './processes.js';
import { locate } from './programs.js';

/** A real server on a free loopback port, with temporary data. */
export async function startZookeeper() {
  const cwd = mkdtempSync(join(tmpdir(), 'snowflake-zk-'));
  const port = await freePort();
  const config = [
    `dataDir=${cwd}`,
    `clientPort=${port}`,
    'clientPortAddress=127.0.0.1',
    'admin.enableServer=false',
    'maxClientCnxns=0',
  ];
  writeFileSync(join(cwd, 'zoo.cfg'), config.join('\n'));

  async function probe() {
    const socket = connect({ port, host: '127.0.0.1', signal: AbortSignal.timeout(2000) });
    socket.write('srvr');
    if (!(await text(socket)).includes('Mode:')) throw new Error('ZooKeeper is not serving yet.');
  }

  const main = 'org.apache.zookeeper.server.ZooKeeperServerMain';
  const args = ['-Xmx256m', '-XX:TieredStopAtLevel=1', '-cp', locate('zookeeper'), main, 'zoo.cfg'];
  const boot = () => launch('java', args, { cwd }, probe);
  let child = await boot();
  return {
    port,
    crash: () => stopProcess(child),
    async resume() {
      child = await boot();
    },
    async stop() {
      await stopProcess(child);
      rmSync(cwd, { recursive: true, force: true });
    },
  };
}
