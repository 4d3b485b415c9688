import { once } from 'node:events';
import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { hostname, tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { createGenerator, layouts } from 'nestjs-snowflake-id/core';
import { describeEachMysql, describeWith } from '../support/describe-with.js';
import { startMysql } from '../support/mysql.js';
import { type PostgresServer, startPostgres } from '../support/postgres.js';
import { freePort, stopProcess } from '../support/processes.js';
import { linesOf, objectsOf, ROOT, run, start } from './run.js';

const scratch = mkdtempSync(join(tmpdir(), 'snowflake-cli-'));
afterAll(() => rmSync(scratch, { recursive: true }));

const leasesIn = async (...flags: string[]) =>
  objectsOf((await run(['workers', '--json', ...flags])).stdout);

it('generates rising IDs across runs with a fixed worker ID', async () => {
  const local = ['--state-dir', join(scratch, 'fixed')];
  // A state directory on the command line wins over the environment.
  const env = { DATABASE_URL: 'mysql://unused' };
  const generate = () => run(['generate', '--worker-id=7', '-n', '5000', ...local], { env });
  const ids = linesOf((await generate()).stdout + (await generate()).stdout).map(BigInt);
  expect(ids).toHaveLength(10_000);
  expect(ids.every((id, index) => index === 0 || id > ids[index - 1])).toBe(true);
  expect(layouts.twitter.decode(ids[0]).workerId).toBe(7);
  expect(await leasesIn(...local)).toMatchObject([{ workerId: 7, state: 'released' }]);
});

it('shows no time for a lease that was released unused', async () => {
  const stateDir = join(scratch, 'unused');
  await (await createGenerator({ workerId: 3, stateDir })).close();
  expect(await leasesIn('--state-dir', stateDir)).toMatchObject([{ reservedUntil: null }]);
  expect((await run(['workers', '--state-dir', stateDir])).stdout).toMatch(/released .* -\n$/);
});

it('selects the 5 + 5 split for a datacenter ID', async () => {
  const flags = ['--worker-id=2', '--datacenter-id=3', '--state-dir', join(scratch, 'split')];
  const [made] = objectsOf((await run(['generate', '--json', ...flags])).stdout);
  expect(made).toEqual({ id: made.id, ...layouts.twitterDatacenter.decode(made.id) });
  expect(made).toMatchObject({ datacenterId: 3, workerId: 2 });
});

it('runs with no optional peer, and names the one that a store needs', async () => {
  const root = join(scratch, 'bare');
  for (const path of ['package.json', 'dist/esm', 'node_modules/commander']) {
    cpSync(join(ROOT, path), join(root, path), { recursive: true });
  }
  expect((await run(['sql'], { root })).code).toBe(0);
  const peers = {
    postgres: 'pg',
    mysql: 'mysql2',
    etcd: 'etcd3',
    zookeeper: 'node-zookeeper-client',
  };
  for (const [scheme, peer] of Object.entries(peers)) {
    const url = `${scheme}://127.0.0.1:${await freePort()}`;
    const { code, stderr } = await run(['workers', '--store', url], { root });
    expect(code).toBe(1);
    expect(stderr).toContain(`npm install ${peer}\n`);
  }
});

it.each(['postgres', 'mysql'])(
  'fails without showing the password when %s is down',
  async (scheme) => {
    const url = `${scheme}://me:secret@127.0.0.1:${await freePort()}/db`;
    const { code, stderr } = await run(['workers', '--store', url]);
    expect(code).toBe(1);
    expect(stderr).toContain('ECONNREFUSED');
    expect(stderr).not.toContain('secret');
  },
);

describeEachMysql('with a MySQL URL', (program) => {
  it('leases from a mysql:// DATABASE_URL, and lists from a mariadb:// URL', async () => {
    const { url, stop } = await startMysql(program);
    try {
      const made = await run(['generate', '--json'], { env: { DATABASE_URL: url } });
      expect(await leasesIn('--store', url.replace('mysql:', 'mariadb:'))).toMatchObject([
        { workerId: objectsOf(made.stdout)[0].workerId, state: 'released' },
      ]);
    } finally {
      await stop();
    }
  });
});

describeWith('postgresql')('on Postgres', () => {
  let server: PostgresServer;
  beforeAll(async () => void (server = await startPostgres()));
  afterAll(() => server.stop());

  it('leases from DATABASE_URL, within a namespace', async () => {
    const env = { DATABASE_URL: await server.createDatabase() };
    const [made] = objectsOf((await run(['generate', '--json', '--namespace=a'], { env })).stdout);
    expect(linesOf((await run(['workers', '--namespace=a'], { env })).stdout)).toEqual([
      expect.stringMatching(/^DATACENTER +WORKER +STATE +HOST +PID +RESERVED UNTIL$/),
      expect.stringMatching(`^0 +${made.workerId} +released +${hostname()} +\\d+ +20.*Z$`),
    ]);
    expect(await run(['workers'], { env })).toEqual({
      code: 0,
      stdout: '',
      stderr: expect.stringContaining('No worker ID'),
    });
  });

  it.each(['SIGINT', 'SIGTERM', 'SIGHUP', 'a closed pipe'] as const)(
    'shows a held lease, and releases it on %s',
    async (end) => {
      const store = ['--store', await server.createDatabase()];
      const { child, ended } = start(['generate', '-n', '100000000000', ...store]);
      try {
        await once(child.stdout, 'readable');
        expect(await leasesIn(...store)).toMatchObject([{ state: 'held', pid: child.pid }]);
        if (end === 'a closed pipe') child.stdout.destroy();
        else child.kill(end);
        const exit = end === 'a closed pipe' ? { code: 0 } : { signal: end };
        expect(await ended).toMatchObject({ ...exit, stderr: '' });
        expect(await leasesIn(...store)).toMatchObject([{ state: 'released' }]);
      } finally {
        await stopProcess(child);
      }
    },
  );
});
