import { execFile } from 'node:child_process';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, it } from '@jest/globals';
import { listLeases } from '../../../libs/snowflake/src/lease/list-leases.js';
import { postgresStore } from 'nestjs-snowflake-id/postgres';
import { describeWith } from '../../support/describe-with.js';
import { query } from '../../support/postgres.js';
import { freePort } from '../../support/processes.js';
import { usePostgres } from '../../support/databases.js';
import { useStateDir } from '../../support/fixtures.js';

const stateDir = useStateDir();
const execute = promisify(execFile);
const pathOf = (fixture: string) => fileURLToPath(new URL(`fixtures/${fixture}`, import.meta.url));

/** Runs a script on the built package. It fails if the process does not end by itself. */
async function run(fixture: string, ...args: string[]) {
  const { stdout } = await execute(process.execPath, [pathOf(fixture), ...args], {
    timeout: 45_000,
  });
  return JSON.parse(stdout);
}

it('runs without loading TypeORM, pg or @nestjs/config, and keeps no process alive', async () => {
  expect(await run('bare-app.cjs', stateDir())).toEqual({ workerId: 3, peers: [] });
});

it('gives the test generator without loading Nest', async () => {
  expect(await run('no-nest.cjs')).toEqual({ id: '1874244142494646272', peers: [] });
});

it.each(['express', 'fastify'])("changes none of Nest's classes on %s", async (platform) => {
  const { watched, ...report } = await run('untouched-nest.mjs', stateDir(), platform);
  expect(report).toEqual({
    changed: [],
    interceptors: ['GlobalInterceptor', 'Own'],
    body: '{"id":"1"}',
  });
  expect(watched).toEqual(
    expect.arrayContaining(['InterceptorsContextCreator', 'ExceptionsHandler']),
  );
});

it.each([
  ['plain', { id: '1' }],
  ['marked', { id: '1' }],
  ['filtered', { error: expect.stringContaining('BigInt') }],
])('never sends a wrong ID from a hybrid app: %s', async (pattern, outcome) => {
  expect(await run('hybrid-app.mjs', String(await freePort()), pattern)).toEqual(outcome);
});

it.each(['esm', 'commonjs'])('works across both copies, with %s loaded first', async (first) => {
  expect(await run('both-copies.mjs', stateDir(), first)).toEqual({
    copies: 2,
    workers: [3, 3],
    found: 1,
  });
});

describeWith('postgresql')('on Postgres', () => {
  const server = usePostgres();

  it('lets the TypeORM CLI run a migration that inserts, with entities from a glob', async () => {
    const url = await server().createDatabase();
    const cli = createRequire(import.meta.url).resolve('typeorm/cli.js');
    const args = [cli, 'migration:run', '--dataSource', pathOf('data-source.mjs')];
    await execute(process.execPath, args, { env: { ...process.env, DATABASE_URL: url } });
    expect(await query(url, 'SELECT id FROM note')).toEqual([
      { id: expect.stringMatching(/^\d{19}$/) },
    ]);
  });

  it.each(['typeorm', 'snowflake'])(
    'shutdown serves the last request and releases, with %s imported first',
    async (first) => {
      const url = await server().createDatabase();
      const [saved, issued] = await run('serving-app.mjs', url, first);
      expect(await query(url, 'SELECT id FROM note')).toEqual([{ id: saved }]);
      expect(BigInt(issued)).toBeGreaterThan(BigInt(saved));
      expect(await listLeases(postgresStore({ connectionString: url }))).toMatchObject([
        { state: 'released' },
      ]);
    },
  );
});
