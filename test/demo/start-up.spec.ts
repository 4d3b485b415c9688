import { resolve } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { readSettings } from '../../apps/demo-orders/src/settings.js';
import { describeWith } from '../support/describe-with.js';
import { type PostgresServer, startPostgres } from '../support/postgres.js';
import { startProxy } from '../support/proxy.js';
import { killDemos, spawnDemo } from './demo.js';

describe('settings', () => {
  it('takes empty values as unset, and ignores spaces around the others', () => {
    expect(readSettings({ PORT: '', DATABASE_URL: ' ', DATA_DIR: '' })).toEqual({
      port: 3000,
      databaseUrl: undefined,
      dataDir: resolve('.data'),
    });
    const databaseUrl = 'postgresql://app:p@ss%2F@127.0.0.1/orders?sslmode=disable';
    expect(readSettings({ PORT: ' 80 ', DATABASE_URL: `${databaseUrl}\r` })).toMatchObject({
      port: 80,
      databaseUrl,
    });
  });

  it.each(['http', '-1', '1.5', '65536'])('refuses the port %s', (PORT) => {
    expect(() => readSettings({ PORT })).toThrow('PORT must be a whole number from 0 to 65535');
  });

  it.each([
    'app:secret@127.0.0.1/orders',
    'postgres://app:1/secret@127.0.0.1/orders',
    'postgres://app:1#secret@127.0.0.1/orders',
    'postgres://app:1?secret@127.0.0.1/orders',
    'postgres://app:100%secret@127.0.0.1/orders',
  ])('refuses %s without quoting it', (DATABASE_URL) => {
    expect(() => readSettings({ DATABASE_URL })).toThrow(/^DATABASE_URL must(?!.*secret)/);
  });
});

describeWith('postgresql')('a start that fails', () => {
  let postgres: PostgresServer;

  beforeAll(async () => void (postgres = await startPostgres()));
  afterAll(async () => {
    await killDemos();
    await postgres.stop();
  });

  it('names a busy port', async () => {
    const PORT = String(postgres.port);
    expect(await spawnDemo({ DATABASE_URL: postgres.url, PORT }).ended).toEqual({
      status: 1,
      output: expect.stringContaining(`Port ${PORT} is in use`),
    });
  });

  it.concurrent.each([
    ['pass', /role "app" does not exist/],
    ['drop', /terminated|ECONNRESET|EPIPE/],
    ['stall', /timeout/],
  ] as const)('names the server and no password, behind a proxy set to %s', async (mode, cause) => {
    const proxy = await startProxy(postgres.port);
    proxy.set(mode);
    const address = `127.0.0.1:${proxy.port}`;
    const demo = spawnDemo({ DATABASE_URL: `postgres://app:secret@${address}/postgres` });
    const { status, output } = await demo.ended;
    await proxy.stop();
    expect(status).toBe(1);
    expect(output).toContain(`Cannot connect to Postgres at ${address}`);
    expect(output).toMatch(cause);
    expect(output).not.toContain('secret');
  });
});
