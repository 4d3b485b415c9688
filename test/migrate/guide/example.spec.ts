import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { describeWith } from '../../support/describe-with.js';
import { type Dialect, SERVERS, useDatabases } from '../../support/databases.js';
import { useCleanUp } from '../../support/fixtures.js';
import { load, useGuideApp } from '../../support/guide-app.js';
import { blocksOf, codeOf, follow, forServer, rowsOf, shell } from './page.js';
import { releasesFor, withProperties } from './shop.js';
import { traffic } from './traffic.js';

const start = useGuideApp();
const cleanUp = useCleanUp();
const ROUNDED = { code: 'ROUNDED_ID' };
const NO_KEY = /Field 'id' doesn't have a default value/;

const withOldKey = (source: string, options: string) =>
  source.replace(/(?<=class Order \{\s+@PrimaryGeneratedColumn\()/, options);

/** The same app with another kind of counter, changed as the page says. */
const KINDS = {
  'an increment': (source: string) => source,
  'an identity': (source: string) =>
    withOldKey(source, "'identity', { generatedIdentity: 'ALWAYS' }").replace(
      "strategy: 'increment'",
      "strategy: 'identity', generatedIdentity: 'ALWAYS'",
    ),
  'an unsigned': (source: string) =>
    withOldKey(source, '{ unsigned: true }')
      .replace(/(?<=Column\(\{ )(?=name: 'order_id' \}\)+ orderId)/, 'unsigned: true, ')
      .replace('@SnowflakeId({ ', '$&unsigned: true, ')
      .replace('@SnowflakeId()', '@SnowflakeId({ unsigned: true })'),
};
type Kind = keyof typeof KINDS;

function wayBackFromSwitch(kind: Kind, onPostgres: boolean) {
  const [postgres, mysql] = blocksOf('Back from switch', 'sql');
  if (kind === 'an unsigned') return mysql.replace('bigint', 'bigint UNSIGNED');
  if (kind === 'an increment') return onPostgres ? postgres : mysql;
  return postgres.replace(/CREATE.*\n.*/, codeOf('Back from switch', 'ALTER TABLE'));
}

for (const { program, dialects } of SERVERS) {
  describeWith(program)(`the guide's app on ${program}`, () => {
    const createDatabase = useDatabases(program);
    const onPostgres = program === 'postgresql';
    const kinds: Kind[] = ['an increment', onPostgres ? 'an identity' : 'an unsigned'];

    async function oldApp(type: Dialect = dialects[0], edit = (source: string) => source) {
      const url = await createDatabase();
      const releases = releasesFor(url);
      const deploy = (name: keyof typeof releases, options = {}) =>
        start(type, url, edit(releases[name]), options);
      return { url, deploy, old: await deploy('old', { synchronize: true }) };
    }

    // The second dialect of MariaDB is `mysql`, which gets the second kind of key.
    describe.each(kinds.map((kind, at) => [kind, dialects[at] ?? dialects[0]] as const))(
      'with %s key, as %s',
      (kind, type) => {
        it('goes through both releases and back under writes, with no row lost or doubled', async () => {
          const { url, deploy, ...copies } = await oldApp(type, KINDS[kind]);
          const { run, expectAllStored } = traffic(url, cleanUp);
          const old = run(copies.old);
          await follow('1. Install', url);
          await old.goesOn();
          if (!onPostgres) old.tolerated = /^Deadlock found/;
          expect(await follow('2. Widen the columns', url)).toBe('');
          await old.goesOn();
          old.tolerated = undefined;

          const firstCopy = await deploy('first');
          expect(await firstCopy.drift()).toEqual([]);
          const first = run(firstCopy);
          await Promise.all([old.goesOn(), first.goesOn()]);
          await old.stop();

          if (!onPostgres) first.tolerated = NO_KEY;
          const warnings = await follow('5. Switch', url);
          expect(warnings).toMatch(onPostgres ? /stopped at \d+/ : /release 1 cannot insert/);
          await first.goesOn();
          if (!onPostgres) await expect(firstCopy.add('late')).rejects.toThrow(NO_KEY);

          const secondCopy = await deploy('second');
          expect(await secondCopy.drift()).toEqual([]);
          const second = run(secondCopy);
          await Promise.all([first.goesOn(), second.goesOn()]);
          await second.stop();
          const id = await secondCopy.add('by release 2');
          expect(await firstCopy.rename(id, 'by release 1')).toEqual({ id, name: 'by release 1' });
          expect(await firstCopy.remove(id)).toMatchObject({ affected: 1 });

          await rowsOf(url, wayBackFromSwitch(kind, onPostgres));
          await first.goesOn();
          first.tolerated = undefined;
          await first.goesOn();
          await first.stop();
          expect(await firstCopy.drift()).toEqual([]);
          const sizes = (await expectAllStored()).map((it) => (it.length > 10 ? 'L' : 's'));
          expect(sizes.join('')).toMatch(onPostgres ? /^s+L+s+$/ : /^s+L+$/);
        });

        it('throws at a forgotten Number(id), in tests with large IDs and after the switch', async () => {
          const { url, deploy } = await oldApp(type, KINDS[kind]);
          await follow('1. Install', url);
          await follow('2. Widen the columns', url);
          const forgetful = await deploy('forgetful');
          expect(await forgetful.remove(await forgetful.add('a'))).toMatchObject({ affected: 1 });

          await rowsOf(url, forServer(url, blocksOf('4. Test it with large IDs', 'sql')[0]));
          const large = await forgetful.add('b');
          expect(large).toBe('1000000000000000001');
          await expect(forgetful.remove(large)).rejects.toMatchObject(ROUNDED);

          await follow('5. Switch', url);
          const second = await deploy('second');
          const id = await (onPostgres ? forgetful : second).add('c');
          await expect(forgetful.remove(id)).rejects.toMatchObject(ROUNDED);
          for (const it of [large, id]) expect((await second.remove(it)).affected).toBe(1);
        });
      },
    );

    it('is stopped if a step comes early, or a reference stays a number', async () => {
      const { url, deploy } = await oldApp();
      await expect(follow('5. Switch', url)).rejects.toThrow('Run widen first');
      await expect((await deploy('first')).drift()).rejects.toThrow('would drop orders.id');
      const missed = releasesFor(url).first.replace('orderId!: string', 'orderId!: number');
      await expect(start(dialects[0], url, missed)).rejects.toThrow('Item.orderId is a number');
    });

    it('is widened by a TypeORM migration', async () => {
      const { url, deploy, old } = await oldApp();
      const id = await old.add('a');
      const folder = mkdtempSync(join(tmpdir(), 'snowflake-migrate-'));
      cleanUp(() => rmSync(folder, { recursive: true }));
      await shell(blocksOf('In a TypeORM migration', 'sh')[0], url, folder);
      const [source] = blocksOf('In a TypeORM migration', 'ts');
      const migrations = await load(
        `import { readFileSync } from 'node:fs';\n${source.replace('widen.json', join(folder, '$&'))}`,
      );

      const first = await deploy('first');
      first.dataSource.migrations.push(new migrations.WidenOrders1700000000000());
      expect(await first.dataSource.runMigrations()).toHaveLength(1);
      expect(await first.dataSource.runMigrations()).toEqual([]);
      expect(await first.drift()).toEqual([]);
      expect(await first.remove(id)).toMatchObject({ affected: 1 });
      expect(await rowsOf(url, 'SELECT * FROM items')).toEqual([]);
    });

    it('is warned of a reference with no foreign key, and includes it', async () => {
      const parentId = "@Column('int', { name: 'parent_id', nullable: true }) parentId!: number;";
      const { url, old } = await oldApp(dialects[0], (source) => withProperties(source, parentId));
      await old.add('a');
      const { stderr } = await shell('npx snowflake-id migrate widen orders', url);
      expect(stderr).toContain('orders.parent_id');

      const [including] = blocksOf('Warnings', 'sh');
      const withInclude = (commands: string) => commands.replace(/.*\n/, including);
      expect(await follow('2. Widen the columns', url, withInclude)).toBe('');
      await rowsOf(url, 'UPDATE orders SET parent_id = 1000000000000000001');
      expect(await rowsOf(url, 'SELECT parent_id FROM orders')).toEqual([
        { parent_id: '1000000000000000001' },
      ]);
      // The old app's `@Column('int')` now holds a string, on every server.
      expect(await old.dataSource.getRepository('orders').find()).toMatchObject([
        { parentId: '1000000000000000001' },
      ]);
    });

    it('goes on from columns that another tool has widened', async () => {
      const { url, deploy } = await oldApp(dialects[0], (source) =>
        withOldKey(source, "{ type: 'bigint' }").replace(
          "@Column({ name: 'order_id'",
          "$&, type: 'bigint'",
        ),
      );
      // A change of the column's type leaves its sequence as it was.
      if (onPostgres) await rowsOf(url, 'ALTER SEQUENCE orders_id_seq AS integer');
      await follow('1. Install', url);
      await follow('2. Widen the columns', url);
      await rowsOf(url, forServer(url, blocksOf('4. Test it with large IDs', 'sql')[0]));
      await follow('5. Switch', url);
      const second = await deploy('second');
      expect(await second.add('a')).toMatch(/^[2-9]\d{18}$/);
      expect(await second.drift()).toEqual([]);
    });

    if (onPostgres) return;
    it('keeps a row whose ID is 0 on the way back from switch', async () => {
      const { url } = await oldApp();
      await rowsOf(
        url,
        `SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO';
        INSERT INTO orders VALUES (0, 'nobody'); INSERT INTO items (order_id) VALUES (0)`,
      );
      await follow('2. Widen the columns', url);
      await follow('5. Switch', url);
      await rowsOf(url, wayBackFromSwitch('an increment', false));
      expect(await rowsOf(url, 'SELECT o.id FROM orders o JOIN items ON order_id = o.id')).toEqual([
        { id: '0' },
      ]);
    });

    it('shows why AUTO_INCREMENT must go first: it continues from a Snowflake ID', async () => {
      const { url, deploy } = await oldApp();
      await follow('2. Widen the columns', url);
      const [first, second] = [await deploy('first'), await deploy('second')];
      const id = await second.add('generated');
      expect(await first.add('counted')).toBe(String(BigInt(id) + 1n));
    });
  });
}
