import { execSync } from 'node:child_process';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { describeWith } from '../support/describe-with.js';
import { type PostgresServer, query, startPostgres } from '../support/postgres.js';
import { eventually } from '../support/processes.js';
import { type Demo, ITEM, killDemos, ORDER, startDemo } from './demo.js';

const ID = expect.stringMatching(/^\d{19}$/);

describeWith('postgresql')('the orders API', () => {
  let postgres: PostgresServer;
  let demo: Demo;
  const sql = (text: string) => query(postgres.url, text);
  const rowCounts = () =>
    sql('SELECT (SELECT count(*) FROM orders) orders, (SELECT count(*) FROM order_items) items');

  beforeAll(async () => {
    postgres = await startPostgres();
    demo = await startDemo({ DATABASE_URL: postgres.url, SNOWFLAKE_DATACENTER_ID: '3' });
  });

  afterAll(async () => {
    await killDemos();
    await postgres.stop();
  });

  describe('POST /orders', () => {
    it('answers with the stored order, each ID a string', async () => {
      const { status, body } = await demo.order();
      expect(status).toBe(201);
      expect(body).toEqual({
        id: ID,
        createdAt: expect.any(String),
        customer: 'Ada',
        items: [{ id: ID, ...ITEM }],
      });
      expect(await sql(`SELECT id FROM order_items WHERE order_id = ${body.id}`)).toEqual([
        { id: body.items[0].id },
      ]);
    });

    it('takes the curl line that the app printed', () => {
      const line = /curl .*/.exec(demo.output())![0];
      const reply = execSync(`${line} --silent --noproxy '*'`, { encoding: 'utf8' });
      expect(JSON.parse(reply)).toMatchObject(ORDER);
    });

    it('keeps text, the largest numbers and the order of 1,000 items', async () => {
      const items = Array.from({ length: 1000 }, (_, index) => ({
        sku: `S-${1000 - index}`,
        quantity: 2 ** 31 - 1,
        unitPriceCents: index,
      }));
      const order = { customer: `Zoë 🧊 O'Neil"); --`, items };
      const { body } = await demo.order(order);
      expect(body).toMatchObject(order);
      expect(await demo.get(`/orders/${body.id}`)).toEqual({ status: 200, body });
    });

    const withItem = (fields: object) => ({ ...ORDER, items: [ITEM, { ...ITEM, ...fields }] });
    it.each([
      ['a NUL character', { ...ORDER, customer: 'A\0da' }, /customer: .*NUL/],
      ['a lone surrogate', withItem({ sku: 'A\ud83d' }), /items\.1\.sku: .*surrogate/],
      ['a number past int4', withItem({ quantity: 2 ** 31 }), /quantity: .*2147483647/],
      ['a number past 2^53', withItem({ quantity: 1e20 }), /quantity: .*2147483647/],
      ['a fraction', withItem({ unitPriceCents: 9.5 }), /unitPriceCents: .*whole number/],
      ['a quantity of 0', withItem({ quantity: 0 }), /quantity: .*from 1 /],
      ['an ID of its own', { ...ORDER, id: '1' }, /Unrecognized key.*id/],
      ['an unknown field in an item', withItem({ price: 1 }), /items\.1: Unrecognized key.*price/],
      ['no items', { ...ORDER, items: [] }, /items: .*at least one/],
      ['too many items', { ...ORDER, items: Array(1001).fill(ITEM) }, /items: .*1000/],
      ['a blank customer', { ...ORDER, customer: ' ' }, /customer: .*empty/],
      ['an array', [ORDER], /JSON object/],
    ])('refuses %s, and writes nothing', async (_, order, cause) => {
      const before = await rowCounts();
      const { status, body } = await demo.order(order);
      expect([status, String(body.message)]).toEqual([400, expect.stringMatching(cause)]);
      expect(await rowCounts()).toEqual(before);
    });

    it.each([
      ['malformed JSON', '{"customer": Ada}', 'application/json', 400, /not valid JSON/],
      ['a form', JSON.stringify(ORDER), 'application/x-www-form-urlencoded', 400, /Content-Type/],
      ['an oversized body', `["${'x'.repeat(2 ** 20)}"]`, 'application/json', 413, /too large/],
    ])('refuses %s', async (_, text, type, expected, cause) => {
      const { status, body } = await demo.send('POST', '/orders', text, type);
      expect([status, String(body.message)]).toEqual([expected, expect.stringMatching(cause)]);
    });

    it('keeps no order when the database refuses one of its items', async () => {
      await sql("ALTER TABLE order_items ADD CHECK (sku <> 'refused')");
      const before = await rowCounts();
      expect((await demo.order(withItem({ sku: 'refused' }))).status).toBe(500);
      expect(await rowCounts()).toEqual(before);
    });
  });

  describe('GET /orders', () => {
    const orders: { id: string; createdAt: string }[] = [];
    const list = async (search: string) => (await demo.get(`/orders?${search}`)).body;

    beforeAll(async () => {
      await sql('TRUNCATE orders CASCADE');
      while (orders.length < 5) {
        const { body } = await demo.order({ ...ORDER, items: [ITEM, ITEM, ITEM] });
        orders.push(body);
        await eventually(() => expect(Date.now()).toBeGreaterThan(Date.parse(body.createdAt)));
      }
    });

    it('pages through whole orders, oldest first', async () => {
      const [, second, , fourth] = orders.map(({ id }) => id);
      expect(await list('limit=2')).toEqual({ orders: orders.slice(0, 2), next: second });
      expect(await list(`limit=2&after=${second}`)).toEqual({
        orders: orders.slice(2, 4),
        next: fourth,
      });
      expect(await list(`limit=1&after=${fourth}`)).toEqual({ orders: [orders[4]], next: null });
      expect(await list(`after=${orders[4].id}`)).toEqual({ orders: [], next: null });
    });

    it('takes an empty value as unset', async () => {
      expect(await list('limit=&after=&from=&to=')).toEqual({ orders, next: null });
    });

    it('filters by time, with either bound or both, and pages within them', async () => {
      const [from, to] = [`from=${orders[1].createdAt}`, `to=${orders[4].createdAt}`];
      expect((await list(from)).orders).toEqual(orders.slice(1));
      expect((await list(to)).orders).toEqual(orders.slice(0, 4));
      expect((await list(`${from}&${to}`)).orders).toEqual(orders.slice(1, 4));
      expect((await list(`${from}&${to}&after=${orders[2].id}`)).orders).toEqual([orders[3]]);
      expect((await list('from=1999-01-01&to=2999-01-01')).orders).toEqual(orders);
      expect((await list('to=1999-01-01')).orders).toEqual([]);
    });

    it.each(['+02:00', '%2B02:00', '+0200'])('reads the time zone %s', async (zone) => {
      const local = new Date(Date.parse(orders[3].createdAt) + 2 * 3_600_000).toISOString();
      expect((await list(`from=${local.replace('Z', zone)}`)).orders).toEqual(orders.slice(3));
    });

    it.each([
      ['limit=0', /limit: .*1 to 1000/],
      ['limit=1001', /limit: .*1 to 1000/],
      ['limit=ten', /limit: .*1 to 1000/],
      ['to=2024-07-03&to=2024-07-04', /to: .*once/],
      ['after=0x10', /after.*digits/],
      ['from=yesterday', /yesterday.*not a time/],
      ['from=2024-07-03+12:38', /12:38.*no time zone/],
      ['to=03/07/2024', /2024.*ambiguous/],
      ['to=2024-02-30', /02-30.*does not exist/],
      ['from=2024-07-04&to=2024-07-03', /from.* after .*to/],
      ['form=2024-07-03', /Unrecognized key.*form/],
    ])('refuses %s', async (search, cause) => {
      const { status, body } = await demo.get(`/orders?${search}`);
      expect([status, String(body.message)]).toEqual([400, expect.stringMatching(cause)]);
    });
  });

  describe('an ID in the path', () => {
    it('says when and where it was made', async () => {
      const before = Date.now();
      const { id, createdAt } = (await demo.order()).body;
      const { workerId } = (await demo.get('/health')).body.details.snowflake;
      expect((await demo.get(`/ids/${id}`)).body).toEqual({
        id,
        createdAt,
        timestamp: Date.parse(createdAt),
        datacenterId: 3,
        workerId,
        sequence: expect.any(Number),
      });
      expect(Date.parse(createdAt)).toBeGreaterThanOrEqual(before);
      expect(Date.parse(createdAt)).toBeLessThanOrEqual(Date.now());
    });

    it('gets 404 if no order has it', async () => {
      const id = BigInt((await demo.order()).body.id) + 100n;
      const { status, body } = await demo.get(`/orders/${id}`);
      expect([status, body.message]).toEqual([404, `There is no order ${id}.`]);
    });

    it.each([
      ['/orders/abc', /digits/],
      ['/orders/9223372036854775808', /too large/],
      ['/ids/-1', /negative/],
      ['/ids/1.80848E+18', /digits were lost/],
    ])('gets 400 for %s', async (path, cause) => {
      const { status, body } = await demo.get(path);
      expect([status, String(body.message)]).toEqual([400, expect.stringMatching(cause)]);
    });
  });

  it('serves Swagger UI, and describes each ID as a string', async () => {
    expect(await (await fetch(`${demo.url}/docs`)).text()).toContain('swagger-ui');
    const { paths, components } = (await demo.get('/docs-json')).body;
    const after = paths['/orders'].get.parameters.find(({ name }: any) => name === 'after');
    const ids = [
      after.schema,
      paths['/orders/{id}'].get.parameters[0].schema,
      paths['/ids/{id}'].get.parameters[0].schema,
      components.schemas.OrderView.properties.id,
      components.schemas.OrderItemView.properties.id,
    ];
    expect(ids.map(({ type }) => type)).toEqual(ids.map(() => 'string'));
  });

  it('is unhealthy while the database is down, and recovers with no restart', async () => {
    expect((await demo.get('/health')).status).toBe(200);
    await postgres.crash();
    expect(await demo.get('/health')).toMatchObject({
      status: 503,
      body: { error: { database: { status: 'down' } } },
    });
    await postgres.resume();
    await eventually(async () => expect((await demo.get('/health')).status).toBe(200));
    expect((await demo.order()).status).toBe(201);
  });
});
