import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { layouts } from 'nestjs-snowflake-id/core';
import { createTestGenerator } from 'nestjs-snowflake-id/testing';
import { describeEachMysql, describeWith } from '../support/describe-with.js';
import { startMysql } from '../support/mysql.js';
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

function readmeExamples() {
  const readme = readFileSync(join(checkout, 'README.md'), 'utf8');
  const blocks = [...readme.matchAll(/^ *```(?:ts|typescript)\r?\n(.*?)^ *```/gms)];
  return blocks.map(({ index, 1: code }) => ({
    line: readme.slice(0, index).split('\n').length,
    code,
  }));
}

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
    const wanted =
      /^(dist\/(esm|cjs)\/|docs\/|(package\.json|LICENSE|(README|CHANGELOG|CONTRIBUTING)\.md)$)/;
    expect(packed.files.filter((file) => !wanted.test(file) || /\.spec\./.test(file))).toEqual([]);
    expect(packed.files).toEqual(expect.arrayContaining(['LICENSE', 'dist/cjs/package.json']));
  });

  it('accepts the oldest set of peers', async () => {
    const flags = ['--strict-peer-deps', '--package-lock-only'];
    const app = await packed.install(['../../peers/oldest'], packed.tarball, ...flags);
    expect(readFileSync(join(app, 'package-lock.json'), 'utf8')).toContain(
      'node_modules/nestjs-snowflake-id',
    );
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
    expect(present(app, ['@nestjs', 'typeorm', 'pg', 'mysql2', 'rxjs'])).toEqual([]);
    expect(workerOf(await run(app, ['node', 'local.js']))).toBe(7);
  });

  it('has a test generator that needs no Nest', async () => {
    expect(await run(app, ['node', 'test-ids.js'])).toBe(`${createTestGenerator().nextString()}\n`);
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

  /** Installs the example over `folders`, and compiles it. */
  async function compiled(folders: string[], source = packed.tarball) {
    const app = await packed.install(['example', ...folders], source);
    await run(app, TSC);
    return app;
  }

  async function expectExampleToRun(folder: string, main = 'out/main.js') {
    const DATABASE_URL = await postgres.createDatabase();
    const printed = await run(folder, ['node', main], { DATABASE_URL });
    const { order, receipt, created, fetched, orders } = JSON.parse(printed);
    expect(await query(DATABASE_URL, 'SELECT id FROM "order"')).toEqual([order]);
    expect(await query(DATABASE_URL, 'SELECT id FROM invoice')).toEqual([created]);
    expect([fetched, orders]).toEqual([created, [order]]);
    expect(receipt > order.id && receipt < created.id).toBe(true);
    expect(await query(DATABASE_URL, 'SELECT 1 FROM snowflake_id.leases')).not.toEqual([]);
  }

  function itRunsAsABundle(app: () => string) {
    it.each(['esbuild', 'webpack'])(
      'leases from its database once %s has minified it',
      async (bundler) => {
        expect(present(app(), ['@nestjs/config', 'mysql2'])).toEqual([]);
        // Beside the app, where no node_modules can make up for what the bundle lacks.
        const folder = `${app()}-${bundler}`;
        const main = await run(app(), ['node', 'bundle.mjs', bundler, folder]);
        await expectExampleToRun(folder, main);
      },
    );
  }

  describe('on Nest 10 and TypeORM 0.3.20, as CommonJS', () => {
    let app: string;

    beforeAll(async () => void (app = await compiled(['bundlers', 'nest10-cjs'])));

    it("runs the README's example", async () => {
      const { code } = readmeExamples().find((it) => it.code.includes('class AppModule'))!;
      writeFileSync(join(app, 'readme.ts'), code);
      cpSync(join(checkout, 'test/package/apps/readme'), app, { recursive: true });
      await run(app, TSC);
      const DATABASE_URL = await postgres.createDatabase();
      const printed = await run(app, ['node', 'out/readme-main.js'], { DATABASE_URL });
      const { order, receipt } = JSON.parse(printed);
      expect(await query(DATABASE_URL, 'SELECT id FROM "order"')).toEqual([order]);
      expect(BigInt(receipt)).toBeGreaterThan(BigInt(order.id));
      expect(await query(DATABASE_URL, 'SELECT 1 FROM snowflake_id.leases')).not.toEqual([]);
    });

    it('runs the example', () => expectExampleToRun(app));

    itRunsAsABundle(() => app);
  });

  describe('on Nest 12 with no optional peer, from a git URL', () => {
    let app: string;

    beforeAll(async () => void (app = await compiled(['bundlers', 'nest12-bare'], packed.gitUrl)));

    it('runs the example', () => expectExampleToRun(app));

    itRunsAsABundle(() => app);
  });

  describe('on Nest 12 and TypeORM 1, as ESM', () => {
    let app: string;

    beforeAll(async () => void (app = await compiled(['nest12-esm'])));

    it('runs the example', () => expectExampleToRun(app));

    it('loads every import path', () => expectEveryPathToLoad(app, 'import'));

    it("compiles the README's TypeScript examples", async () => {
      expect(readmeExamples()).not.toEqual([]);
      for (const { line, code } of readmeExamples()) {
        writeFileSync(join(app, `readme-line-${line}.ts`), code);
      }
      expect(await run(app, [...TSC, '--noEmit'])).toBe('');
    });
  });

  describe('on Nest 11 and TypeORM 0.3, as CommonJS', () => {
    let app: string;

    beforeAll(async () => void (app = await compiled(['nest11-cjs'])));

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

  it('keeps IDs in JSON exact with pg-native, which TypeORM uses once it is installed', async () => {
    const app = await packed.install(['native']);
    const env = { DATABASE_URL: await postgres.createDatabase() };
    // JavaScript prints this ID with its own digits, so it stays a number in stored JSON.
    const id = '1808480519873106000';
    expect(JSON.parse(await run(app, ['node', 'json.cjs', id], env))).toEqual({
      isNative: true,
      row: { stored: [Number(id)], computed: [id] },
      view: [{ ids: [id] }],
    });
  });

  it('leases in a script that has only pg', async () => {
    const app = await packed.install(['script']);
    await run(app, ['npm', 'install', 'pg']);
    const env = { DATABASE_URL: await postgres.createDatabase() };
    expect(await run(app, ['node', 'leased.cjs'], env)).toMatch(/^\d{19}\n$/);
  });
});

describeEachMysql('installed beside MySQL', (program) => {
  it('leases in a script that has only the oldest mysql2', async () => {
    const app = await packed.install(['script']);
    await run(app, ['npm', 'install', '--strict-peer-deps', 'mysql2@2.2.5']);
    const { url, stop } = await startMysql(program);
    const printed = await run(app, ['node', 'leased-mysql.cjs'], { DATABASE_URL: url }).finally(
      stop,
    );
    expect(printed).toMatch(/^\d{19}\n$/);
  });
});
