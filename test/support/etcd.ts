import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { eventually, freePort, launch, stopProcess } from './processes.js';
import { locate } from './programs.js';

export type EtcdCluster = Awaited<ReturnType<typeof startEtcd>>;

const urlOf = (port: number) => `http://127.0.0.1:${port}`;

/** A real cluster on free loopback ports, with temporary data. */
export async function startEtcd(size = 1) {
  const cwd = mkdtempSync(join(tmpdir(), 'snowflake-etcd-'));
  const env = { ...process.env, ETCD_UNSUPPORTED_ARCH: process.arch };
  const members: { name: string; port: number; peerUrl: string }[] = [];
  while (members.length < size) {
    const name = `node${members.length}`;
    members.push({ name, port: await freePort(), peerUrl: urlOf(await freePort()) });
  }

  async function statusOf(port: number) {
    const request = { method: 'POST', body: '{}', signal: AbortSignal.timeout(2000) };
    const reply = await fetch(`${urlOf(port)}/v3/maintenance/status`, request);
    const status = (await reply.json()) as { leader?: string; header: { member_id: string } };
    if (!status.leader) throw new Error('The cluster has no leader yet.');
    return status;
  }

  function boot({ name, port, peerUrl }: (typeof members)[number]) {
    const flags = Object.entries({
      name,
      'listen-client-urls': urlOf(port),
      'advertise-client-urls': urlOf(port),
      'listen-peer-urls': peerUrl,
      'initial-advertise-peer-urls': peerUrl,
      'initial-cluster': members.map((member) => `${member.name}=${member.peerUrl}`).join(),
    }).map(([flag, value]) => `--${flag}=${value}`);
    return launch(locate('etcd-server'), flags, { cwd, env }, () => statusOf(port));
  }

  const children = await Promise.all(members.map(boot));
  const crash = () => Promise.all(children.map((child) => stopProcess(child)));
  return {
    ports: members.map(({ port }) => port),
    crash,
    /** From now on, only `root` with this password is let in. */
    async requireLogin(password: string) {
      const post = (path: string, body: object) =>
        fetch(`${urlOf(members[0].port)}/v3/auth/${path}`, {
          method: 'POST',
          body: JSON.stringify(body),
        });
      await post('user/add', { name: 'root', password });
      await post('role/add', { name: 'root' });
      await post('user/grant', { user: 'root', role: 'root' });
      await post('enable', {});
    },
    async crashLeader() {
      const leader = await eventually(async () => {
        const statuses = await Promise.all(members.map(({ port }) => statusOf(port)));
        const index = statuses.findIndex((status) => status.leader === status.header.member_id);
        if (index < 0) throw new Error('No member calls itself the leader.');
        return index;
      });
      await stopProcess(children[leader]);
    },
    /** Starts the members that were crashed. */
    async resume() {
      const revive = async (child: (typeof children)[number], index: number) => {
        if (child.signalCode) children[index] = await boot(members[index]);
      };
      await Promise.all(children.map(revive));
    },
    async stop() {
      await crash();
      rmSync(cwd, { recursive: true, force: true });
    },
  };
}
