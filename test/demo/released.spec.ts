import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { PGlite } from '@electric-sql/pglite';
import { afterAll, afterEach, beforeAll, expect, it } from '@jest/globals';
import { layouts } from 'nestjs-snowflake-id/core';
import { describeWith } from '../support/describe-with.js';
import { type PostgresServer, query, startPostgres } from '../support/postgres.js';
import { killDemos, startDemo } from './demo.js';

const INSERT = "INSERT INTO orders (customer) VALUES ('By hand') RETURNING id::text";
const workerIdOf = (id: string) => layouts.twitter.decode(id).workerId;

/** Builds version 0.1.0 from git, in a folder that finds this checkout's node_modules. */
function buildReleasedDemo(cwd: string) {
  const input = execFileSync('git', ['archive', '45c9488'], { maxBuffer: 2 ** 26 });
  execFileSync('tar', ['-x'], { cwd, input });
  for (const project of ['libs/snowflake/tsconfig.esm.json', 'tsconfig.build.json']) {
    const tsc = [resolve('node_modules/typescript/bin/tsc'), '--noCheck', '-p', project];
    execFileSync(process.execPath, tsc, { cwd });
  }
  return join(cwd, 'build/apps/demo-orders/src/main.js');
}

describeWith('postgresql')('a database of the released demo', () => {
  mkdirSync('build', { recursive: true });
  const checkout = mkdtempSync(resolve('build/released-demo-'));
  const DATA_DIR = mkdtempSync(join(tmpdir(), 'snowflake-demo-'));
  let postgres: PostgresServer;
  let main: string;

  beforeAll(async () => {
    main = buildReleasedDemo(checkout);
    postgres = await startPostgres();
  }, 180_000);
  afterEach(killDemos);
  afterAll(async () => {
    await postgres.stop();
    for (const folder of [checkout, DATA_DIR]) rmSync(folder, { recursive: true });
  });

  it('opens on a server while old copies run, and then gives every writer an ID', async () => {
    const DATABASE_URL = await postgres.createDatabase();
    const env = { DATABASE_URL, SNOWFLAKE_WORKER_ID_RANGE: '0-3' };
    const old = await startDemo(env, undefined, main);
    const orders = [(await old.order()).body];
    const demo = await startDemo(env);
    const laterOld = await startDemo(env, undefined, main);
    for (const copy of [old, demo, laterOld]) orders.push((await copy.order()).body);
    const [byHand] = await query(DATABASE_URL, INSERT);
    orders.push(expect.objectContaining({ ...byHand, customer: 'By hand' }));

    const stored = (await demo.get('/orders')).body.orders;
    expect(stored).toEqual(expect.arrayContaining(orders));
    expect(new Set(stored.map(({ id }) => workerIdOf(id)))).toEqual(new Set([0, 1, 2, 3]));
  });

  it('opens in a layout that has no worker ID to spare', async () => {
    const env = { DATABASE_URL: await postgres.createDatabase(), SNOWFLAKE_LAYOUT: 'mastodon' };
    const old = await startDemo(env, undefined, main);
    const { body } = await old.order();
    await old.stop('SIGINT');
    expect((await (await startDemo(env)).get('/orders')).body.orders).toEqual([body]);
  });

  it('opens from its embedded folder, where the app and the default keep apart', async () => {
    const old = await startDemo({ DATA_DIR }, undefined, main);
    const before = (await old.order()).body;
    await old.stop('SIGINT');
    const demo = await startDemo({ DATA_DIR });
    const after = (await demo.order()).body;
    expect((await demo.get('/orders')).body.orders).toEqual([before, after]);
    await demo.stop('SIGINT');

    const db = await PGlite.create(join(DATA_DIR, 'postgres'));
    const { rows } = await db.query<{ id: string }>(INSERT);
    await db.close();
    expect([after.id, rows[0].id].map(workerIdOf)).toEqual([0, 1023]);
  }, 120_000);
});
