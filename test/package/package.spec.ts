import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { layouts } from 'nestjs-snowflake-id/core';
import { describeWith } from '../support/describe-with.js';
import { type PostgresServer, query, startPostgres } from '../support/postgres.js';
import { checkout, pack, type Packed, run } from './install.js';

const TSC = ['node', 'node_modules/typescript/bin/tsc'];
const ESBUILD = ['npm', 'exec', '--no', '--', 'esbuild'];

let packed: Packed;

beforeAll(async () => void (packed = await pack()));
afterAll(() => packed.remove());

const present = (app: string, names: string[]) =>
  names.filter((name) => existsSync(join(app, 'node_modules', name)));
const workerOf = (id: string) => layouts.twitter.decode(id.trim()).workerId;

/** Each file at the top of the library's source is the entry of one import path. */
async function expectEveryPathToLoad(app: string, load: 'import' | 'require') {
  const entries = readdirSync(join(checkout, 'libs/snowflake/src')).filter((file) =>
    /^[^.]+\.ts$/.test(file),
  );
  for (const entry of entries) {
    const path = `nestjs-snowflake-id/${entry}`.replace(/(\/index)?\.ts$/, '');
    const script = `Promise.resolve(${load}('${path}')).then((all) => console.log(...Object.keys(all)))`;
    expect(await run(app, ['node', '-e', script])).toMatch(/\w/);
  }
}

describe('the tarball', () => {
  it('holds the library and its manual, and no tests or demo', () => {
    const wanted = /^(dist\/(esm|cjs)\/|docs\/|(package\.json|LICENSE|README\.md|CHANGELOG\.md)$)/;
    expect(packed.files.filter((file) => !wanted.test(file) || /\.spec\./.test(file))).toEqual([]);
    expect(packed.files).toEqual(expect.arrayContaining(['LICENSE', 'dist/cjs/package.json']));
  });

  it('passes publint', async () => {
    const report = await run(checkout, [
      'npm',
      'exec',
      '--no',
      '--',
      'publint',
      '--strict',
      packed.tarball,
    ]);
    expect(report).toContain('All good');
  });

  it('passes attw', async () => {
    const report = await run(checkout, ['npm', 'exec', '--no', '--', 'attw', packed.tarball]);
    expect(report).toContain('No problems found');
  });
});

describe('installed with nothing else', () => {
  let app: string;
  const command = (...args: string[]) =>
    run(app, ['npm', 'exec', '--no', '--', 'snowflake-id', ...args]);

  // With this flag, npm refuses a package that has a script to run.
  beforeAll(async () => {
    app = await packed.install(['script'], packed.tarball, '--strict-allow-scripts');
  });

  it('brings no peer along, and issues IDs in a script', async () => {
    expect(present(app, ['@nestjs', 'typeorm', 'pg', 'rxjs'])).toEqual([]);
    expect(workerOf(await run(app, ['node', 'local.js']))).toBe(7);
  });

  it('refuses a second live generator across the ESM and CommonJS copies', async () => {
    const refusal = { code: 'WORKER_ID_IN_USE', recognised: true };
    expect(JSON.parse(await run(app, ['node', 'both-copies.js']))).toEqual({
      twoCopies: true,
      refusals: [refusal, refusal],
    });
  });

  it('has a command that shows when and where an ID was made', async () => {
    expect(await command('decode', '1808480519873105920')).toMatch(
      /2024-07-03T12:38:50\.538Z +worker 1 +sequence 0\n$/,
    );
  });

  it.each([
    ['1808480519873105920', 'twitter', 1720010330538, 0, 1, 0],
    ['175928847299117063', 'discord', 1462015105796, 1, 0, 7],
    ['1383825041002594303', 'discord', 1750000000000, 31, 31, 4095],
    ['571214544442425602', 'sonyflake', 1750000000120, 0, 258, 7],
  ])('decodes %s as %s', async (id, layout, timestamp, datacenterId, workerId, sequence) => {
    const decoded = JSON.parse(await command('decode', '--json', '--layout', layout, id));
    expect(decoded).toEqual({ id, timestamp, datacenterId, workerId, sequence });
  });

  it.each([
    ['1808480519873105920', 'base64', 'MTgwODQ4MDUxOTg3MzEwNTkyMA=='],
    ['9007199254740993', 'base32', 'eyyyyyyyyyb'],
    ['9007199254740993', 'base36', '2gosa7pa2gx'],
    ['9007199254740993', 'base58', '2dknRmrjUH'],
  ])('writes and reads %s in %s', async (id, encoding, text) => {
    expect(await run(app, ['node', 'formats.js', id, encoding])).toBe(`${text} ${id}\n`);
  });
});

describe('installed in a front end', () => {
  it("compiles without Node's types, and bundles to the size that the manual states", async () => {
    const app = await packed.install(['browser']);
    await run(app, TSC);
    const bundle = await run(app, [...ESBUILD, 'main.ts', '--bundle', '--minify', '--format=esm']);
    const manual = readFileSync(join(checkout, 'docs/layouts.md'), 'utf8');
    const [, minified, gzipped] = /gives ([\d.]+) kB, or ([\d.]+) kB after gzip/.exec(manual)!;
    expect(Buffer.byteLength(bundle) / 1000).toBeCloseTo(Number(minified), 0);
    expect(gzipSync(bundle).length / 1000).toBeCloseTo(Number(gzipped), 0);
  });
});

describe('installed in a Nest app with no database', () => {
  it('compiles and runs without the optional peers', async () => {
    const app = await packed.install(['nest-only']);
    expect(present(app, ['typeorm', 'pg', '@nestjs/config', '@nestjs/swagger'])).toEqual([]);
    await run(app, TSC);
    expect(workerOf(await run(app, ['node', 'out/main.js']))).toBe(7);
  });
});

describeWith('postgresql')('installed in an app on Postgres', () => {
  let postgres: PostgresServer;

  beforeAll(async () => void (postgres = await startPostgres()));
  afterAll(() => postgres.stop());

  async function expectExampleToRun(app: string) {
    const DATABASE_URL = await postgres.createDatabase();
    await run(app, TSC);
    const printed = await run(app, ['node', 'out/main.js'], { DATABASE_URL });
    const { order, receipt, created, fetched } = JSON.parse(printed);
    expect(await query(DATABASE_URL, 'SELECT id FROM "order"')).toEqual([order]);
    expect(await query(DATABASE_URL, 'SELECT id FROM invoice')).toEqual([created]);
    expect(fetched).toEqual(created);
    expect(receipt > order.id && receipt < created.id).toBe(true);
    expect(await query(DATABASE_URL, 'SELECT 1 FROM snowflake_id.leases')).not.toEqual([]);
  }

  describe('on Nest 12 and TypeORM 1, as ESM', () => {
    let app: string;

    beforeAll(async () => void (app = await packed.install(['example', 'nest12-esm'])));

    it('runs the example', () => expectExampleToRun(app));

    it('loads every import path', () => expectEveryPathToLoad(app, 'import'));
  });

  it('runs the example when installed from a git URL', async () => {
    await expectExampleToRun(await packed.install(['example', 'nest12-esm'], packed.gitUrl));
  });

  describe('on Nest 11 and TypeORM 0.3, as CommonJS', () => {
    let app: string;

    beforeAll(async () => void (app = await packed.install(['example', 'nest11-cjs'])));

    it('runs the example', () => expectExampleToRun(app));

    it('loads every import path', () => expectEveryPathToLoad(app, 'require'));

    it('type-checks with nodenext resolution too', async () => {
      expect(await run(app, [...TSC, '--noEmit', '--module', 'nodenext'])).toBe('');
    });

    it("passes in the app's own Jest", async () => {
      const env = { DATABASE_URL: await postgres.createDatabase() };
      const report = await run(app, ['node', 'node_modules/jest/bin/jest.js', '--json'], env);
      expect(JSON.parse(report)).toMatchObject({ success: true, numPassedTests: 2 });
    });
  });

  it('leases in a script that has only pg', async () => {
    const app = await packed.install(['script']);
    await run(app, ['npm', 'install', 'pg']);
    const env = { DATABASE_URL: await postgres.createDatabase() };
    expect(await run(app, ['node', 'leased.cjs'], env)).toMatch(/^\d{19}\n$/);
  });
});

describe('the README', () => {
  it('has TypeScript examples that compile against the installed package', async () => {
    const readme = readFileSync(join(checkout, 'README.md'), 'utf8');
    const blocks = [...readme.matchAll(/^ *```(?:ts|typescript)\r?\n(.*?)^ *```/gms)];
    expect(blocks).not.toEqual([]);
    const app = await packed.install(['nest12-esm']);
    for (const { index, 1: code } of blocks) {
      const line = readme.slice(0, index).split('\n').length;
      writeFileSync(join(app, `readme-line-${line}.ts`), code);
    }
    expect(await run(app, [...TSC, '--noEmit'])).toBe('');
  });
});
