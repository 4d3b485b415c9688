// The recipes of docs/sql.md.
import { afterAll, beforeAll, beforeEach, expect, it } from '@jest/globals';
import { BigIntType, EntitySchema, MikroORM } from '@mikro-orm/postgresql';
import { sql } from 'drizzle-orm';
import { drizzle } from 'drizzle-orm/node-postgres';
import { bigint, pgTable, text } from 'drizzle-orm/pg-core';
import { type Generated, Kysely, PostgresDialect } from 'kysely';
import { createGenerator, type IdGenerator } from 'nestjs-snowflake-id/core';
import { postgresStore } from 'nestjs-snowflake-id/postgres';
import pg from 'pg';
import { describeWith } from '../support/describe-with.js';
import { type PostgresServer, query, startPostgres } from '../support/postgres.js';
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
});
