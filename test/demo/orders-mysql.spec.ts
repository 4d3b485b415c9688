import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { type INestApplication, StandardSchemaValidationPipe } from '@nestjs/common';
import { Test } from '@nestjs/testing';
import { TypeOrmModule } from '@nestjs/typeorm';
import { SnowflakeModule } from 'nestjs-snowflake-id';
import request from 'supertest';
import { OrderItem } from '../../apps/demo-orders/src/orders/order-item.entity.js';
import { Order } from '../../apps/demo-orders/src/orders/order.entity.js';
import { OrdersModule } from '../../apps/demo-orders/src/orders/orders.module.js';
import { describeEachMysql } from '../support/describe-with.js';
import { mysqlQuery } from '../support/mysql.js';
import { useDatabases } from '../support/databases.js';
import { ITEM, ORDER } from './demo.js';

/** The demo's migrations are written for Postgres. */
const TABLES = `
  CREATE TABLE orders (id bigint PRIMARY KEY, customer text NOT NULL);
  CREATE TABLE order_items (
    id bigint PRIMARY KEY,
    order_id bigint NOT NULL,
    sku text NOT NULL,
    quantity int NOT NULL,
    unit_price_cents int NOT NULL CHECK (unit_price_cents <> 13),
    FOREIGN KEY (order_id) REFERENCES orders (id) ON DELETE CASCADE
  )`;
const ID = expect.stringMatching(/^\d{19}$/);

describeEachMysql("the demo's orders module", (program) => {
  let app: INestApplication;
  let url: string;
  afterAll(() => app.close());
  const createDatabase = useDatabases(program);
  const get = (path: string) => request(app.getHttpServer()).get(path);
  const post = (order: object) => request(app.getHttpServer()).post('/orders').send(order);

  beforeAll(async () => {
    url = await createDatabase();
    await mysqlQuery(url, TABLES);
    const type = program === 'mysql-server' ? 'mysql' : 'mariadb';
    const database = TypeOrmModule.forRoot({ type, url, entities: [Order, OrderItem] });
    const imports = [database, SnowflakeModule.forRoot(), OrdersModule];
    const module = await Test.createTestingModule({ imports }).compile();
    app = module.createNestApplication({ logger: false });
    await app.useGlobalPipes(new StandardSchemaValidationPipe()).listen(0, '127.0.0.1');
  });

  it('stores an order with its items, and finds it by its ID and not by a neighbour', async () => {
    const items = Array.from({ length: 50 }, (_, index) => ({ ...ITEM, sku: `S-${50 - index}` }));
    const { body } = await post({ customer: 'Zoë 🧊', items }).expect(201);
    expect(body).toEqual({
      id: ID,
      createdAt: expect.any(String),
      customer: 'Zoë 🧊',
      items: items.map((item) => ({ id: ID, ...item })),
    });
    expect(await mysqlQuery(url, 'SELECT id, order_id FROM order_items ORDER BY id')).toEqual(
      body.items.map(({ id }: any) => ({ id, order_id: body.id })),
    );
    await get(`/orders/${body.id}`).expect(200, body);
    await get(`/orders/${BigInt(body.id) + 1n}`).expect(404);
    await get(`/orders/${body.id}abc`).expect(400);
  });

  it('lists each order once, page by page, within a period', async () => {
    await mysqlQuery(url, 'DELETE FROM orders');
    const replies = await Promise.all(Array.from({ length: 25 }, () => post(ORDER).expect(201)));
    const orders = replies.map(({ body }) => body).sort((a, b) => a.id.localeCompare(b.id));
    const listed = [];
    let after = '0';
    while (after) {
      const { body } = await get(`/orders?limit=4&after=${after}&from=${orders[0].createdAt}`);
      listed.push(...body.orders);
      after = body.next;
    }
    expect(listed).toEqual(orders);
    await get(`/orders?to=${orders[0].createdAt}`).expect(200, { orders: [], next: null });
  });

  it('stores nothing of an order if the database refuses an item', async () => {
    const items = [ITEM, { ...ITEM, unitPriceCents: 13 }];
    await post({ customer: 'Refused', items }).expect(500);
    expect(await mysqlQuery(url, "SELECT id FROM orders WHERE customer = 'Refused'")).toEqual([]);
  });
});
