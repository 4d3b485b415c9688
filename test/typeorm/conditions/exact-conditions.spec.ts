import { createRequire } from 'node:module';
import { afterAll, beforeAll, describe, expect, it, jest } from '@jest/globals';
import fc from 'fast-check';
import { snowflakeColumn, SnowflakeId } from 'nestjs-snowflake-id/typeorm';
import {
  Between,
  Brackets,
  Column,
  DataSource,
  DeleteDateColumn,
  Entity,
  type EntityManager,
  In,
  JoinColumn,
  JoinTable,
  Like,
  ManyToMany,
  ManyToOne,
  Not,
  NotBrackets,
  OneToMany,
  PrimaryColumn,
  ViewColumn,
  ViewEntity,
  VirtualColumn,
} from 'typeorm';
import { describeWith } from '../../support/describe-with.js';
import { SERVER_MODES, useDatabases } from '../../support/databases.js';
import { all, anId, any, type Condition, conditions, IDS, not } from './model.js';

// For a long run: CONDITION_RUNS=3000 npm run jest -- test/typeorm/conditions
const RUNS = { seed: 19, numRuns: Number(process.env.CONDITION_RUNS ?? 40) };

const require = createRequire(import.meta.url);
/** Only TypeORM 0.3 can use the older package `mysql`. It alone exports `getConnection`. */
const OLDEST_DRIVER = 'getConnection' in require('typeorm') ? 'old-mysql' : 'mysql2';

@Entity('author')
class Author {
  @SnowflakeId() id!: string;
  @OneToMany('Post', 'author') posts!: Post[];
}

class Origin {
  @Column(snowflakeColumn({ nullable: true })) id!: bigint;
}

/** `n` names a row in these tests, so that no result rests on an ID that was read back. */
@Entity('post')
class Post {
  @SnowflakeId() id!: bigint;
  @Column() n!: number;
  @Column({ default: 0 }) hits!: number;
  @Column({ default: '' }) code!: string;
  @Column(snowflakeColumn({ nullable: true })) loose!: string;
  @Column(snowflakeColumn({ nullable: true, unsigned: true })) positive!: string;
  @Column(() => Origin) origin!: Origin;
  @ManyToOne(() => Author, 'posts') @JoinColumn({ name: 'author_id' }) author!: Author;
  @Column(snowflakeColumn({ name: 'author_id', nullable: true })) authorId!: string;
  @ManyToOne(() => Author) editor!: Author;
  @ManyToMany(() => Author) @JoinTable() readers!: Author[];
  @VirtualColumn({ ...snowflakeColumn(), query: (post) => `${post}.loose + 0` }) computed!: string;
  @DeleteDateColumn() deletedAt?: Date;
}

@ViewEntity('digest', {
  expression: 'SELECT n, id + 0 AS id, loose, author_id + 0 AS sum FROM post',
})
class Digest {
  @ViewColumn() n!: number;
  @PrimaryColumn(snowflakeColumn()) id!: string;
  @ViewColumn(snowflakeColumn()) loose!: string;
  @ViewColumn(snowflakeColumn()) sum!: string;
  @ManyToOne(() => Author) @JoinColumn({ name: 'sum' }) author!: Author;
}

const ROWS = IDS.map((id, n) => ({ n, id, ref: n % 7 === 6 ? null : IDS[(n * 5) % IDS.length] }));
type Row = (typeof ROWS)[number];

/** Each way to name a column in a condition. All but `id` hold the row's `ref`. */
const PATHS: Record<string, (value: unknown) => object> = {
  id: (id) => ({ id }),
  loose: (loose) => ({ loose }),
  positive: (positive) => ({ positive }),
  authorId: (authorId) => ({ authorId }),
  'origin.id': (id) => ({ origin: { id } }),
  'editor.id': (id) => ({ editor: { id } }),
  computed: (computed) => ({ computed }),
  sum: (sum) => ({ sum }),
};
const OF_TABLE = ['id', 'loose', 'positive', 'authorId', 'origin.id', 'editor.id'];

/** Alternatives, of which each has conditions on one or two columns. */
type Where = [path: string, condition: Condition][][];

const build = (where: Where): any[] =>
  where.map((parts) => Object.assign({}, ...parts.map(([path, it]) => PATHS[path](it.build()))));
const truthOf = (where: Where, row: Row) =>
  any(
    where.map((parts) =>
      all(parts.map(([path, it]) => it.holds(path === 'id' ? row.id : row.ref))),
    ),
  );
const numbers = (rows: { n: number }[]) => rows.map(({ n }) => n).sort((a, b) => a - b);
const rowsWhere = (holds: (row: Row) => unknown) => numbers(ROWS.filter(holds));
const matching = (where: Where) => rowsWhere((row) => truthOf(where, row));

for (const { program, dialect, name: server, settings } of SERVER_MODES) {
  describeWith(program)(`conditions on ${server}`, () => {
    const createDatabase = useDatabases(program, settings);
    const strays = dialect === 'postgres' ? [null, undefined] : [null, undefined, true, false];
    const condition = conditions(strays);
    const wheres = (paths: string[], maxLength = 2) => {
      const part = fc.tuple(fc.constantFrom(...paths), condition);
      const parts = fc.uniqueArray(part, { minLength: 1, maxLength: 2, selector: ([it]) => it });
      return fc.array(parts, { minLength: 1, maxLength });
    };
    const check = <T>(input: fc.Arbitrary<T>, test: (input: T) => Promise<void>) =>
      fc.assert(fc.asyncProperty(input, test), RUNS);
    let db: EntityManager;

    /** Runs a write, gives the rows that `read` then finds, and rolls back. */
    async function after<T>(
      write: (db: EntityManager) => Promise<unknown>,
      read: (db: EntityManager) => Promise<T>,
    ) {
      const runner = db.connection.createQueryRunner();
      await runner.startTransaction();
      try {
        await write(runner.manager);
        return await read(runner.manager);
      } finally {
        await runner.rollbackTransaction();
        await runner.release();
      }
    }
    async function touchedBy(write: (db: EntityManager) => Promise<unknown>) {
      const untouched = numbers(await after(write, (db) => db.findBy(Post, { hits: 0 })));
      return rowsWhere(({ n }) => !untouched.includes(n));
    }

    beforeAll(async () => {
      const options = { entities: [Author, Post, Digest], synchronize: true, cache: true };
      const url = await createDatabase();
      db = (await new DataSource({ type: dialect, url, ...options }).initialize()).manager;
      await db.insert(
        Author,
        IDS.map((id) => ({ id: String(id) })),
      );
      for (const { n, id, ref } of ROWS) {
        const author = ref && { id: ref };
        const refs = { loose: ref, positive: ref, origin: { id: ref }, author, editor: author };
        const readers = author ? [author] : [];
        await db.save(Post, { n, id, code: String(id), readers, ...refs } as any);
      }
    });
    afterAll(() => db.connection.destroy());

    it('finds what the model finds, with find options', () =>
      check(wheres([...OF_TABLE, 'computed']), async (where) => {
        expect(numbers(await db.findBy(Post, build(where)))).toEqual(matching(where));
      }));

    it('on the plain and computed columns of a view', () =>
      check(wheres(['id', 'loose', 'sum']), async (where) => {
        expect(numbers(await db.findBy(Digest, build(where)))).toEqual(matching(where));
      }));

    it('in pages with joins, through the cache', () =>
      check(
        fc.tuple(fc.constantFrom<any>(Post, Digest), wheres(['id', 'loose']), fc.nat(3)),
        async ([entity, where, skip]) => {
          const page = { skip, take: 3, order: { n: 'ASC' }, cache: 60_000 } as const;
          const options = { ...page, where: build(where), relations: { author: true } };
          const [rows, count] = await db.findAndCount<any>(entity, options);
          const expected = matching(where);
          expect([numbers(rows), count]).toEqual([expected.slice(skip, skip + 3), expected.length]);
        },
      ));

    it('in the brackets and subqueries of a query builder', () =>
      check(fc.tuple(wheres(OF_TABLE), wheres(OF_TABLE)), async ([wanted, unwanted]) => {
        const query = db.createQueryBuilder(Post, 'outer');
        const inner = query
          .subQuery()
          .select('p.n')
          .from(Post, 'p')
          .where(new Brackets((it) => it.where(build(wanted))))
          .andWhere(new NotBrackets((it) => it.where(build(unwanted))));
        expect(numbers(await query.where(`outer.n IN ${inner.getQuery()}`).getMany())).toEqual(
          rowsWhere((row) => all([truthOf(wanted, row), not(truthOf(unwanted, row))])),
        );
      }));

    it('changes what the model changes', () => {
      const writes: Record<string, (db: EntityManager, where: any) => Promise<unknown>> = {
        update: (db, where) => db.update(Post, where, { hits: 1 }),
        increment: (db, where) => db.increment(Post, where, 'hits', 1),
        softDelete: (db, where) => db.softDelete(Post, where),
        delete: (db, where) => db.delete(Post, where),
        builder: (db, where) => db.createQueryBuilder().delete().from(Post).where(where).execute(),
      };
      const names = fc.constantFrom(...Object.keys(writes));
      return check(fc.tuple(names, wheres(OF_TABLE, 1)), async ([name, where]) => {
        expect(await touchedBy((db) => writes[name](db, build(where)[0]))).toEqual(matching(where));
      });
    });

    it('takes lists of bare IDs exactly, also to load and remove relations', () =>
      check(fc.array(anId, { minLength: 1, maxLength: 5 }), async (ids: any[]) => {
        const has = (id: bigint | null) => ids.some((it) => BigInt(it) === id);
        const [byId, byRef] = [rowsWhere(({ id }) => has(id)), rowsWhere(({ ref }) => has(ref))];
        const builder = () => db.createQueryBuilder();
        const inView = db.createQueryBuilder(Digest, 'd').whereInIds(ids);
        expect(numbers(await inView.getMany())).toEqual(byId);
        expect(await touchedBy((db) => db.delete(Post, ids))).toEqual(byId);

        const owners = [...ids.map((id) => ({ id })), { id: null }];
        const posts = await builder().relation(Author, 'posts').of(owners).loadMany();
        expect(numbers(posts)).toEqual(byRef);
        const readers = await builder().relation(Post, 'readers').of(owners).loadMany();
        const refs = ROWS.filter(({ id, ref }) => ref && has(id)).map(({ ref }) => String(ref));
        expect(new Set(readers.map(({ id }) => id))).toEqual(new Set(refs));

        const stillRead = await after(
          (db) => db.createQueryBuilder().relation(Post, 'readers').of(IDS).remove(ids),
          (db) => db.createQueryBuilder(Post, 'p').innerJoin('p.readers', 'r').getMany(),
        );
        expect(numbers(stillRead)).toEqual(rowsWhere(({ ref }) => ref && !has(ref)));
      }));

    const [a, b] = [String(IDS[5]), String(IDS[10])];
    const byRefs = rowsWhere(({ ref }) => [a, b].includes(String(ref)));
    const posts = () => db.createQueryBuilder(Post, 'p');

    it.each(strays)(
      'deletes only the listed authors’ posts, with %s in the list',
      async (stray) => {
        // With so many, MySQL reads the table and not the index, which would hide a rounded ID.
        const half = IDS.filter((_, at) => at % 2 === 1);
        const authorId = In([...half.map(String), stray]);
        expect(await touchedBy((db) => db.delete(Post, { authorId }))).toEqual(
          rowsWhere(({ ref }) => half.includes(ref!)),
        );
        expect(await db.countBy(Post, { authorId: Not(In([a, stray])) })).toBe(0);
      },
    );

    it('is exact beside a null end of a range', async () => {
      expect(numbers(await db.findBy(Post, { id: Not(Between<any>(a, null)) }))).toEqual([
        0, 1, 2, 3, 4,
      ]);
    });

    it('takes an operator on the relation itself', async () => {
      expect(numbers(await db.findBy(Post, { editor: In([a, b, null]) }))).toEqual(byRefs);
      expect(await touchedBy((db) => db.delete(Post, { editor: In([a, b, null]) }))).toEqual(
        byRefs,
      );
    });

    it('loads relations of a view by a query of their own', async () => {
      const options = { relations: { author: true }, relationLoadStrategy: 'query' } as const;
      const [row] = await db.find(Digest, { where: { id: a }, ...options });
      expect(row.author.id).toBe(String(ROWS[5].ref));
    });

    it('is exact where SQL of the app compares an ID column with parameters', async () => {
      const ids = [a, b, null];
      for (const sql of ['p.authorId IN (:...ids)', 'p.author_id in (:a, :b, :none)']) {
        const query = posts().where(sql, { ids, a, b, none: null });
        expect(numbers(await query.getMany())).toEqual(byRefs);
      }
      const remove = (db: EntityManager) =>
        db.createQueryBuilder().delete().from(Post).where('loose IN (:...ids)', { ids }).execute();
      expect(await touchedBy(remove)).toEqual(byRefs);
    });

    it('uses the value that a subquery’s parameter has when the query runs', async () => {
      const inner = db.createQueryBuilder(Digest, 'd').select('d.n').where('d.id = :id', { id: a });
      const query = posts().where(`p.n IN (${inner.getQuery()})`, { id: b });
      expect(numbers(await query.getMany())).toEqual([10]);
    });

    it('refuses a rounded number that SQL of the app compares with an ID column', async () => {
      const id = Number(a);
      for (const sql of ['p.id = :id', 'p.id=:id', 'p.loose NOT IN (:...ids)']) {
        const query = posts().where(sql, { id, ids: [b, id] });
        await expect(query.getMany()).rejects.toMatchObject({ code: 'ROUNDED_ID' });
      }
      expect(await posts().where('p.id + 0.0 < :id', { id: 1e19 }).getCount()).toBe(ROWS.length);
    });

    if (dialect === 'postgres') return;

    describe('where MySQL would read text as a double', () => {
      it.each([`${a}abc%`, `${a}%`, '%', new Date(0), {}])('refuses %p', async (id: any) => {
        for (const find of [
          () => db.findBy(Post, { id }),
          () => db.findBy(Post, { id: In([b, id]) }),
          () => db.delete(Post, { loose: Not(Between(id, b)) }),
        ]) {
          await expect(async () => find()).rejects.toMatchObject({ code: 'INVALID_ID' });
        }
      });

      it('refuses it in a relation’s link too', async () => {
        const link = db.createQueryBuilder().relation(Post, 'readers').of(`${a}abc`);
        await expect(link.remove(b)).rejects.toMatchObject({ code: 'INVALID_ID' });
      });

      it('still takes a pattern, a list in one parameter, and a word beside a text column', async () => {
        expect(numbers(await db.findBy(Post, { id: Like(`${a}%`) as any }))).toEqual([5]);
        const listed = posts().where('p.loose IN (:ids)', { ids: [a, b, null, 'word'] });
        expect(numbers(await listed.getMany())).toEqual(byRefs);
        const search = (q: string) => posts().where('p.id = :q OR p.code = :q', { q }).getMany();
        expect([numbers(await search('word')), numbers(await search(a))]).toEqual([[], [5]]);
      });

      it('leaves a text column of the same name in a subquery as text', async () => {
        const sql =
          'n IN (SELECT n FROM (SELECT DISTINCT n, code AS id FROM post) t WHERE id = :a)';
        const remove = (db: EntityManager) =>
          db.createQueryBuilder().delete().from(Post).where(sql, { a }).execute();
        expect(await touchedBy(remove)).toEqual([5]);
      });

      it('is exact in other SQL with the cast that the manual gives', async () => {
        const later = rowsWhere(({ id }) => id > BigInt(a));
        for (const sql of ['(p.hits, p.id) > (0, #)', 'p.id + 0 > #', '# < p.id']) {
          const query = posts().where(sql.replace('#', 'CAST(:a AS SIGNED)'), { a });
          expect(numbers(await query.getMany())).toEqual(later);
        }
      });

      it('sends digits, which the oldest driver, the logger and the cache take as they are', async () => {
        // The old package cannot log in to MySQL 9.
        const driver = require(program === 'mysql-server' ? 'mysql2' : OLDEST_DRIVER);
        const options = { ...db.connection.options, driver, synchronize: false };
        const other = await new DataSource(options as any).initialize();
        const logged = jest.spyOn(other.logger, 'logQuery');
        const find = async (id: string) => {
          const where = { id: In([BigInt(id), null]), code: Not('') };
          return numbers(await other.manager.find(Post, { where, cache: 60_000 }));
        };
        const found = [await find(a), await find(b), await find(a)];
        await other.destroy();
        expect(found).toEqual([[5], [10], [5]]);
        const sent = logged.mock.calls.filter(([sql]) => sql.startsWith('SELECT `Post`'));
        expect(sent.map(([sql, values]) => [/IN \((\d+),/.exec(sql)?.[1], values])).toEqual([
          [a, ['']],
          [b, ['']],
        ]);
      });
    });
  });
}
