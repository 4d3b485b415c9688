import { expect, it } from '@jest/globals';
import { describeWith } from '../../support/describe-with.js';
import { usePostgresSchemas } from '../../support/schemas.js';
import { migrate, plan, valuesOf } from './database.js';
import { TABLES } from './small-shop.js';

const KEYS = [
  ['widen', 'serial', 'int'],
  ['rekey', 'uuid DEFAULT gen_random_uuid()', 'uuid'],
] as const;

const columnsIn = (warnings: string[]) =>
  warnings.flatMap((line) => /^ {2}public\.(\S+) \(/.exec(line)?.[1].replaceAll('"', '') ?? []);

describeWith('postgresql')('references with no foreign key', () => {
  const { only: database } = usePostgresSchemas();

  it.each(KEYS)('are listed by %s in any style of name', async (step, key, type) => {
    // prettier-ignore
    const names = ['post', 'id_post', 'idPost', 'idpost', 'post_fk', 'fk_post', 'post_ref', 'first_post', 'artist', 'owner'];
    const url = await database(`
      CREATE TABLE posts (id ${key} PRIMARY KEY, parent ${type}); CREATE TABLE artists (id ${key} PRIMARY KEY);
      CREATE TABLE posts_archive (LIKE posts INCLUDING ALL); ALTER TABLE posts_archive DROP parent;
      CREATE TABLE t (${names.map((name) => `"${name}" ${type}`).join(', ')})`);
    expect(columnsIn((await plan(url, step, ['posts', 'artists'])).warnings)).toEqual([
      'posts.parent',
      'posts_archive.id',
      ...names.map((name) => `t.${name}`),
    ]);
  });

  it.each(KEYS)(
    'are listed by %s beside a type, whatever they are called',
    async (step, key, type) => {
      const url = await database(`
      CREATE TABLE posts (id ${key} PRIMARY KEY); CREATE TABLE records (id ${key} PRIMARY KEY);
      CREATE TABLE medical_subjects (id ${key} PRIMARY KEY);
      CREATE TABLE files (record_type text, record_id ${type}, subject_id ${type});
      CREATE TABLE likes ("recordType" text, "recordId" ${type}, PRIMARY KEY ("recordId", "recordType"));
      CREATE TABLE notes (record_id ${type})`);
      expect(columnsIn((await plan(url, step, ['posts'])).warnings)).toEqual([
        'files.record_id',
        'files.subject_id',
        'likes.recordId',
      ]);
    },
  );

  it("do not include counts, ranks, or another table's own id", async () => {
    const url = await database(`${TABLES.widen}
      CREATE TABLE shops (id serial UNIQUE, code text PRIMARY KEY, orders int, num_orders int, sort_order int, paid int);
      CREATE TABLE colours (id int UNIQUE, name text PRIMARY KEY);
      CREATE TABLE order_history (id serial PRIMARY KEY, colour int REFERENCES colours (id), id_shop int);
      CREATE TABLE order_sizes (order_id int REFERENCES orders, size int, PRIMARY KEY (order_id, size))`);
    expect((await plan(url, 'widen', ['orders'])).warnings).toEqual([]);
  });

  it.each([
    ['ON a = id', 'a uuid', 'a'],
    ['USING (id)', 'id uuid', 'id'],
  ])('are offered to --include when a view joins %s', async (join, column, name) => {
    const url =
      await database(`${TABLES.rekey} CREATE TABLE t (${column}); INSERT INTO t SELECT id FROM orders;
      CREATE VIEW v AS SELECT count(*) FROM orders JOIN t ${join}`);
    await expect(plan(url, 'rekey', ['orders'])).rejects.toThrow(`add --include public.t.${name}.`);
    await migrate(url, 'rekey', ['orders'], { include: [`public.t.${name}`] });
    expect(await valuesOf(url, 'TABLE v')).toEqual(['1']);
  });

  it('are named beside a view that compares them as text, until they are included', async () => {
    const url =
      await database(`CREATE TABLE orders (id varchar PRIMARY KEY); CREATE TABLE t (a varchar);
      CREATE VIEW v AS SELECT count(*) FROM orders JOIN t ON a = id`);
    const warningsWith = async (include: string[]) =>
      (await plan(url, 'rekey', ['orders'], { include })).warnings.join('\n');
    expect(await warningsWith([])).toMatch(/view public.v: .*public.t.a/);
    expect(await warningsWith(['t.a'])).not.toContain('public.t.a');
  });
});
