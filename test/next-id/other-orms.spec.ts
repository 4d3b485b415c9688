// The recipes of docs/sql.md.
import { afterAll, beforeAll, beforeEach, describe, expect, it } from '@jest/globals';
import { BigIntType, EntitySchema, MikroORM } from '@mikro-orm/postgresql';
import { eq, inArray, relations, sql } from 'drizzle-orm';
import { drizzle } from 'drizzle-orm/node-postgres';
import { bigint, pgTable, text } from 'drizzle-orm/pg-core';
import { type Generated, Kysely, PostgresDialect } from 'kysely';
import { jsonArrayFrom } from 'kysely/helpers/postgres';
import { createGenerator, type IdGenerator, parseJson } from 'nestjs-snowflake-id/core';
import { postgresStore } from 'nestjs-snowflake-id/postgres';
import pg from 'pg';
import { OrderId, UserId } from '../nest/opaque-ids.js';
import { describeWith } from '../support/describe-with.js';
import { type PostgresServer, query, startPostgres } from '../support/postgres.js';
import { recipe } from '../tools/recipe.js';
import { databaseWithNextId } from './database.js';

const WORKER_IDS = { app: 1, default: 2 };

describeWith('postgresql')('other ORMs', () => {
  let server: PostgresServer;
  let url: string;
  let ids: IdGenerator;

  beforeAll(async () => {
    server = await startPostgres();
    url = await databaseWithNextId(server, { workerId: WORKER_IDS.default });
    const store = postgresStore({ connectionString: url });
    ids = await createGenerator({ store, workerId: WORKER_IDS.app });
  });
  beforeEach(() => query(url, 'TRUNCATE orders'));
  afterAll(async () => {
    await ids.close();
    await server.stop();
  });

  async function expectStored(id: bigint | string, type: string, way: keyof typeof WORKER_IDS) {
    expect(typeof id).toBe(type);
    expect(await query(url, 'SELECT id FROM orders')).toEqual([{ id: String(id) }]);
    expect(ids.decode(id).workerId).toBe(WORKER_IDS[way]);
  }

  it.each(['app', 'default'] as const)('Drizzle takes the ID from the %s', async (way) => {
    const key = bigint({ mode: 'bigint' }).primaryKey();
    const orders = pgTable('orders', {
      id:
        way === 'app'
          ? key.$defaultFn(() => ids.nextId())
          : key.default(sql`snowflake_id.next_id()`),
      customer: text(),
    });
    const db = drizzle(url);
    const [{ id }] = await db.insert(orders).values({ customer: 'Ada' }).returning();
    await db.$client.end();
    await expectStored(id, 'bigint', way);
  });

  it.each(['app', 'default'] as const)('Kysely takes the ID from the %s', async (way) => {
    const db = new Kysely<{ orders: { id: Generated<string>; customer: string } }>({
      dialect: new PostgresDialect({ pool: new pg.Pool({ connectionString: url }) }),
    });
    const { id } = await db
      .insertInto('orders')
      .values(way === 'app' ? { id: ids.nextString(), customer: 'Ada' } : { customer: 'Ada' })
      .returning('id')
      .executeTakeFirstOrThrow();
    await db.destroy();
    await expectStored(id, 'string', way);
  });

  it.each(['app', 'default'] as const)('MikroORM takes the ID from the %s', async (way) => {
    const source =
      way === 'app' ? { onCreate: () => ids.nextId() } : { defaultRaw: 'snowflake_id.next_id()' };
    const Order = new EntitySchema<{ id: bigint; customer: string }>({
      name: 'Order',
      tableName: 'orders',
      properties: {
        id: { type: new BigIntType('bigint'), primary: true, autoincrement: false, ...source },
        customer: { type: 'text', nullable: true },
      },
    });
    const orm = await MikroORM.init({
      clientUrl: url,
      entities: [Order],
      schemaGenerator: { ignoreSchema: ['snowflake_id'] },
    });
    const em = orm.em.fork();
    const order = em.create(Order, { customer: 'Ada' });
    await em.flush();
    const drift = await orm.schema.getUpdateSchemaSQL({ wrap: false });
    await orm.close();
    await expectStored(order.id, 'bigint', way);
    expect(drift).not.toMatch(way === 'app' ? /leases/ : /\w/);
  });

  describe('nested reads of rows with neighbouring IDs', () => {
    const [userId, ...postIds] = Array.from(
      { length: 11 },
      (_, step) => 1808480519873105921n + BigInt(step),
    );
    const types = [pg.types.builtins.JSON, pg.types.builtins.JSONB];
    const original = pg.types.getTypeParser(types[0]);

    beforeAll(async () => {
      for (const type of types) pg.types.setTypeParser(type, parseJson);
      await query(
        url,
        `CREATE TABLE users AS SELECT ${userId} AS id;
         CREATE TABLE posts AS SELECT unnest(ARRAY[${postIds.join()}]) AS id, ${userId} AS user_id`,
      );
    });
    afterAll(() => types.forEach((type) => pg.types.setTypeParser(type, original)));

    it('are exact in Drizzle', async () => {
      const id = (name: string) => bigint(name, { mode: 'bigint' });
      const users = pgTable('users', { id: id('id') });
      const posts = pgTable('posts', { id: id('id'), userId: id('user_id') });
      const ofUsers = relations(users, ({ many }) => ({ posts: many(posts) }));
      const ofPosts = relations(posts, ({ one }) => ({
        user: one(users, { fields: [posts.userId], references: [users.id] }),
      }));
      const db = drizzle(url, { schema: { users, posts, ofUsers, ofPosts } });
      const user = await db.query.users.findFirst({ with: { posts: { with: { user: true } } } });
      const { rows } = await db.execute('SELECT jsonb_agg(id ORDER BY id) AS ids FROM posts');
      await db.$client.end();
      expect(rows).toEqual([{ ids: postIds.map(String) }]);
      expect(user!.posts).toEqual(postIds.map((it) => ({ id: it, userId, user: { id: userId } })));
    });

    it("are opaque in Drizzle, with the manual's column type", async () => {
      const { opaqueColumn } = await recipe('With Drizzle', 'opaque.md');
      const key = opaqueColumn('id', OrderId).$defaultFn(() => OrderId.encode(ids.nextId()));
      const orders = pgTable('orders', { id: key });
      const users = pgTable('users', { id: opaqueColumn('id', UserId) });
      const posts = pgTable('posts', {
        id: opaqueColumn('id', OrderId),
        userId: opaqueColumn('user_id', UserId),
      });
      const ofUsers = relations(users, ({ many }) => ({ posts: many(posts) }));
      const ofPosts = relations(posts, ({ one }) => ({
        user: one(users, { fields: [posts.userId], references: [users.id] }),
      }));
      const db = drizzle(url, { schema: { users, posts, ofUsers, ofPosts } });
      try {
        const id = UserId.encode(userId);
        expect(
          await db.query.users.findFirst({ where: eq(users.id, id), with: { posts: true } }),
        ).toEqual({
          id,
          posts: postIds.map((it) => ({ id: OrderId.encode(it), userId: id })),
        });
        const [order] = await db.insert(orders).values({}).returning();
        await expectStored(OrderId.parse(order.id as string), 'bigint', 'app');
        const guess = db
          .select()
          .from(users)
          .where(inArray(users.id, [String(userId)]));
        await expect(async () => guess).rejects.toMatchObject({ code: 'INVALID_ID' });
      } finally {
        await db.$client.end();
      }
    });

    it('are exact in Kysely', async () => {
      const db = new Kysely<{ users: { id: string }; posts: { id: string } }>({
        dialect: new PostgresDialect({ pool: new pg.Pool({ connectionString: url }) }),
      });
      const user = await db
        .selectFrom('users')
        .select((from) => jsonArrayFrom(from.selectFrom('posts').select('id')).as('posts'))
        .executeTakeFirstOrThrow();
      await db.destroy();
      expect(user.posts).toEqual(postIds.map((id) => ({ id: String(id) })));
    });

    it.each(['joined', 'select-in'] as const)(
      'are exact in MikroORM, loaded %s',
      async (strategy) => {
        const id = () => ({ type: new BigIntType('bigint'), primary: true, autoincrement: false });
        const posts = { kind: '1:m', entity: 'Posts', mappedBy: 'user' } as const;
        const Users = new EntitySchema<any>({ name: 'Users', properties: { id: id(), posts } });
        const user = { kind: 'm:1', entity: 'Users' } as const;
        const Posts = new EntitySchema<any>({ name: 'Posts', properties: { id: id(), user } });
        const orm = await MikroORM.init({ clientUrl: url, entities: [Users, Posts] });
        const [found] = await orm.em.fork().findAll(Users, { populate: ['posts'], strategy });
        await orm.close();
        expect(found.posts.map((post: any) => post.id)).toEqual(postIds);
      },
    );
  });
});
