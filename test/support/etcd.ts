import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { startCluster } from './cluster.js';
import { freePort, launch } from './processes.js';
import { locate } from './programs.js';

export type EtcdCluster = Awaited<ReturnType<typeof startEtcd>>;

const urlOf = (port: number) => `http://127.0.0.1:${port}`;
const asFlags = (flags: object) =>
  Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);

async function post(port: number, path: string, body: object) {
  const request = { method: 'POST', body: JSON.stringify(body), signal: AbortSignal.timeout(5000) };
  const reply = await fetch(`${urlOf(port)}/v3/${path}`, request);
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

async function isLeader(port: number) {
  type Status = { leader?: string; header: { member_id: string } };
  const status = (await post(port, 'maintenance/status', {})) as Status;
  if (!status.leader) throw new Error('The cluster has no leader yet.');
  return status.leader === status.header.member_id;
}

/** A real cluster on free loopback ports, with temporary data. */
export async function startEtcd(size = 1, flags: Record<string, string | number> = {}) {
  const cwd = mkdtempSync(join(tmpdir(), 'snowflake-etcd-'));
  const env = { ...process.env, ETCD_UNSUPPORTED_ARCH: process.arch };
  const members: { name: string; port: number; peerUrl: string }[] = [];
  while (members.length < size) {
    const name = `node${members.length}`;
    members.push({ name, port: await freePort(), peerUrl: urlOf(await freePort()) });
  }
  type Member = (typeof members)[number];

  const identityOf = ({ name, peerUrl }: Member) =>
    asFlags({
      name,
      'data-dir': name,
      'initial-advertise-peer-urls': peerUrl,
      'initial-cluster': members.map((member) => `${member.name}=${member.peerUrl}`).join(),
    });

  function boot(member: Member) {
    const settings = asFlags({
      'listen-client-urls': urlOf(member.port),
      'advertise-client-urls': urlOf(member.port),
      'listen-peer-urls': member.peerUrl,
      ...flags,
    });
    const args = [...identityOf(member), ...settings];
    return launch(locate('etcd-server'), args, { cwd, env }, () => isLeader(member.port));
  }

  const cluster = await startCluster(
    cwd,
    members.map((member) => ({
      port: member.port,
      boot: () => boot(member),
      isLeader: () => isLeader(member.port),
    })),
  );

  async function etcdctl(...args: string[]) {
    const command = [`--endpoints=${urlOf(members[0].port)}`, ...args];
    return (await promisify(execFile)(locate('etcd-client'), command, { cwd, env })).stdout;
  }

  return {
    ...cluster,
    etcdctl,
    /** From now on, only `root` with this password is let in. */
    async requireLogin(password: string) {
      const { port } = members[0];
      await post(port, 'auth/user/add', { name: 'root', password });
      await post(port, 'auth/role/add', { name: 'root' });
      await post(port, 'auth/user/grant', { user: 'root', role: 'root' });
      await post(port, 'auth/enable', {});
    },
    /** Saves a snapshot. The result restores every member from it, with more flags if given. */
    async backUp() {
      await etcdctl('snapshot', 'save', 'backup.db');
      return async (...restoreFlags: string[]) => {
        await cluster.crash();
        for (const member of members) {
          rmSync(join(cwd, member.name), { recursive: true });
          await etcdctl('snapshot', 'restore', 'backup.db', ...identityOf(member), ...restoreFlags);
        }
        await cluster.resume();
      };
    },
  };
}
