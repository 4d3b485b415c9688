import { beforeAll, describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { run } from '../../cli/run.js';
import { openSession } from '../../next-id/database.js';
import { describeWith } from '../../support/describe-with.js';
import { query } from '../../support/postgres.js';
import { usePostgresSchemas } from '../../support/schemas.js';
import { asRole, hasPlpgsqlCheck, migrate, plan, psql, schemaOf, valuesOf } from './database.js';
import { type Outcome, outcomesOf } from './rule.js';
import { TABLES } from './small-shop.js';
import { BREAKING, LASTING, placed } from './stored-code.js';

const KEYS = { counter: 'serial', uuid: 'uuid DEFAULT gen_random_uuid()' };
const CHECKER = 'CREATE EXTENSION plpgsql_check;';

describeWith('postgresql')('code that is stored in the database', () => {
  const { only: database, server } = usePostgresSchemas();
  beforeAll(() => query(server().url, 'CREATE ROLE shop LOGIN'));

  for (const extension of ['', CHECKER]) {
    const suite = extension && !hasPlpgsqlCheck() ? describe.skip : describe;
    const how = `${extension ? 'with' : 'without'} plpgsql_check`;

    suite.each(['counter', 'uuid'] as const)(`around a %s key, ${how}`, (kind) => {
      const outcomes = new Map<string, Outcome>();
      beforeAll(async () => {
        const pieces = [...BREAKING[kind], ...LASTING[kind]].map((piece, at) =>
          placed(piece, `piece${at}`, 'orders', kind === 'uuid' ? 'uuid' : 'int'),
        );
        const url = await database(`${extension}
          CREATE TABLE orders (id ${KEYS[kind]} PRIMARY KEY, n int); INSERT INTO orders (n) VALUES (50);
          ${pieces.map(({ sql }) => sql).join(';\n')}`);
        const insert = 'INSERT INTO orders (n) VALUES (99)';
        const found = await outcomesOf(url, { kind, tables: ['orders'], pieces, insert });
        for (const [{ title }, outcome] of found) outcomes.set(title, outcome);
      }, 120_000);

      it.each(BREAKING[kind])('is named before it breaks: $title', ({ title }) => {
        expect(outcomes.get(title)).toMatch(/^(refused|stopped|warned)$/);
      });

      it.each(LASTING[kind])('goes on working, and is not listed: $title', ({ title }) => {
        expect(outcomes.get(title)).toBe('works');
      });
    });
  }

  const TOTALS = `${TABLES.widen}
    CREATE FUNCTION total(wanted int) RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM items WHERE order_id = wanted';
    CREATE FUNCTION newest() RETURNS text LANGUAGE sql AS 'SELECT max(name) FROM orders';`;
  const ON_INSERT = `
    CREATE FUNCTION count_items() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN new.name := total(new.id); RETURN new; END';
    CREATE TRIGGER counted BEFORE INSERT ON orders FOR EACH ROW EXECUTE FUNCTION count_items();`;
  const EDIT = `DROP FUNCTION total;
    CREATE FUNCTION total(wanted bigint) RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM items WHERE order_id = wanted'`;

  it('names on standard error only what needs an edit, until it is edited', async () => {
    const url = await database(TOTALS + ON_INSERT);
    const { stderr } = await run(['migrate', 'widen', 'orders', '--store', url]);
    expect(stderr.split('\n').slice(1, -1)).toEqual([
      '  function public.total(integer): integer',
      expect.stringContaining('With the extension plpgsql_check'),
    ]);
    await query(url, EDIT);
    await migrate(url, 'widen', ['orders']);
    expect((await plan(url, 'switch', ['orders'])).warnings).toEqual([]);
    await migrate(url, 'switch', ['orders']);
    expect(await valuesOf(url, 'INSERT INTO orders DEFAULT VALUES RETURNING name')).toEqual(['0']);
  });

  async function expectToStop(schema: string, name: string) {
    const url = await database(`GRANT CREATE ON SCHEMA public TO shop; ${schema}`);
    const [owner, before] = [asRole(url, 'shop'), await schemaOf(url)];
    const { sql } = await plan(owner, 'widen', ['orders']);
    await expect(psql(owner, sql)).rejects.toThrow(
      new RegExp(`would stop working: public.${name}.*total\\(bigint\\) does not exist. Make each`),
    );
    expect(await schemaOf(url)).toBe(before);
    await query(owner, EDIT);
    await psql(owner, sql);
  }

  it('stops the script if it is an SQL function that would break', () =>
    expectToStop(
      `SET ROLE shop; ${TOTALS} CREATE FUNCTION totals() RETURNS SETOF bigint LANGUAGE sql AS 'SELECT total(id) FROM orders'`,
      'totals',
    ));

  (hasPlpgsqlCheck() ? it : it.skip)('stops it for PL/pgSQL too, with plpgsql_check', () =>
    expectToStop(`${CHECKER} SET ROLE shop; ${TOTALS} ${ON_INSERT}`, 'count_items'),
  );

  it.each([
    [
      `CREATE FUNCTION f() RETURNS bigint LANGUAGE sql AS $$ SELECT currval('orders_id_seq') $$`,
      'function public.f(): currval',
    ],
    [
      `CREATE FUNCTION f() RETURNS bigint LANGUAGE sql AS 'INSERT INTO orders DEFAULT VALUES; SELECT lastval()'`,
      'function public.f(): lastval',
    ],
    [
      `ALTER TABLE items ALTER order_id SET DEFAULT currval('orders_id_seq')`,
      'default value for column order_id of table public.items: currval',
    ],
  ])('is named before switch if it asks the sequence: %s', async (code, line) => {
    const url = await database(TABLES.widen + code);
    await migrate(url, 'widen', ['orders']);
    const { warnings } = await plan(url, 'switch', ['orders']);
    expect(warnings.slice(1)).toEqual([`  ${line}`]);
  });

  it("is named if the tables' owner cannot make open connections read it again", async () => {
    const url = await database(`GRANT CREATE ON SCHEMA public TO shop;
      CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN new.name := new.id + 0; RETURN new; END';
      CREATE FUNCTION unrelated() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN new.id := 1; RETURN new; END';
      SET ROLE shop; ${TABLES.widen}
      CREATE TRIGGER stamp BEFORE INSERT ON orders FOR EACH ROW EXECUTE FUNCTION stamp()`);
    const [owner, insert] = [asRole(url, 'shop'), 'INSERT INTO orders DEFAULT VALUES'];
    const { sql, warnings } = await plan(owner, 'widen', ['orders']);
    expect(warnings.slice(0, -1)).toEqual([
      expect.stringContaining('reconnect'),
      '  public.stamp()',
    ]);
    const app = await openSession(url);
    await app.query(insert);
    await query(owner, sql);
    await expect(app.query(insert).finally(() => app.end())).rejects.toThrow('does not match');
    await query(url, insert);
  });

  it('is named if it mentions the table in a language that cannot be read', async () => {
    const url = await database(`${TABLES.widen} CREATE LANGUAGE other HANDLER plpgsql_call_handler;
      CREATE FUNCTION f() RETURNS int LANGUAGE other AS 'return db.run("SELECT id FROM orders")';
      CREATE FUNCTION g() RETURNS int LANGUAGE other AS 'return 1'`);
    const { warnings } = await plan(url, 'widen', ['orders']);
    await query(url, 'DROP LANGUAGE other CASCADE');
    expect(warnings.slice(1)).toEqual(['  function public.f(): it is in other']);
  });

  it('is in one of two lists, with one line and its suspect words for each object', async () => {
    const plpgsql = (head: string, body: string) =>
      `CREATE FUNCTION ${head} LANGUAGE plpgsql AS $$ DECLARE n int; BEGIN ${body}; END $$;`;
    const url = await database(`CREATE TABLE "order" (id serial PRIMARY KEY);
      CREATE TABLE "Größen" (id serial PRIMARY KEY); CREATE TABLE log ("für" smallint, level int);
      ${plpgsql('code() RETURNS varchar', `SELECT lpad(id::text, 8) FROM "order"; n := 1::int`)}
      ${plpgsql('note() RETURNS void', 'INSERT INTO log ("für") SELECT id FROM "Größen"')}
      ${plpgsql('sorted() RETURNS void', '\n-- Not by order.\nPERFORM FROM log ORDER BY level')}
      ${plpgsql('built(query text) RETURNS void', 'EXECUTE query INTO n')}`);
    const { warnings } = await plan(url, 'widen', ['"order"', '"Größen"']);
    expect(warnings.slice(0, -1)).toEqual([
      expect.stringContaining('probably need an edit'),
      '  function public.code(): lpad, int',
      '  function public.note(): int, public.log."für" (smallint)',
      expect.stringContaining('cannot be checked'),
      '  function public.built(text): int',
    ]);
  });

  it('is searched whatever its text, such as the words of all these pieces in any order', async () => {
    const words = [...BREAKING.counter, ...BREAKING.uuid, ...LASTING.counter].flatMap((piece) =>
      placed(piece, 'f1', 'orders', 'int')
        .sql.replaceAll('$body$', ';')
        .match(/\w+|\S/g)!,
    );
    const anyRun = fc
      .tuple(fc.nat(words.length), fc.nat(8))
      .map(([at, size]) => words.slice(at, at + size));
    const bodies = fc
      .sample(fc.array(anyRun, { maxLength: 8 }), { seed: 21, numRuns: 1000 })
      .map((runs) => runs.flat().join(' '));
    const url = await database(`${TABLES.widen} SET check_function_bodies = off;
      ${bodies.map((body, at) => `CREATE FUNCTION f${at}(item int) RETURNS int LANGUAGE ${at % 2 ? 'sql' : 'plpgsql'} AS $body$ ${body} $body$`).join(';')}`);
    expect((await plan(url, 'widen', ['orders'])).sql).toContain('ALTER COLUMN id TYPE bigint');
  });
});
