import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { Controller, Get, type INestApplication, Res, UseInterceptors } from '@nestjs/common';
import { SnowflakeInterceptor } from 'nestjs-snowflake-id';
import { SnowflakeTestingModule } from 'nestjs-snowflake-id/testing';
import { ADAPTERS, ID, type RunningApp, startApp, TEXT } from '../apps.js';

class Account {
  readonly #owner = ID;
  id = ID;
  password = 'secret';
  get owner() {
    return this.#owner;
  }
}

@Controller()
class Accounts {
  @Get() one() {
    return new Account();
  }
  @Get('queue') queue() {
    const waiting = [ID];
    return { toJSON: () => ({ taken: waiting.splice(0) }) };
  }
  @Get('jsonp') jsonp(@Res() response: any) {
    response.jsonp({ id: ID });
  }
}

describe("Express's settings", () => {
  const ROW = `{"id":"${TEXT}"}`;
  // prettier-ignore
  it.each<[string, unknown, string]>([
    ['json replacer', (key: string, value: unknown) => (key === 'password' ? undefined : value), ROW],
    ['json replacer', (_: string, value: unknown) => (value instanceof Account ? { id: value.owner } : value), ROW],
    ['json replacer', (_: string, value: unknown) => (typeof value === 'bigint' ? 'mine' : value), '{"id":"mine","password":"secret"}'],
    ['json replacer', ['id'], ROW],
    ['json spaces', 1, `{\n "id": "${TEXT}",\n "password": "secret"\n}`],
  ])('keep working: %s (%#)', async (setting, value, text) => {
    await using server = await startApp('express', { controllers: [Accounts] }, (app) =>
      app.getHttpAdapter().getInstance().set(setting, value),
    );
    expect((await server.get('/')).text).toBe(text);
    expect((await server.get('/')).text).toBe(text);
  });

  it('decide the routing as they do without the module', async () => {
    const isStrictWith = async (metadata: object) => {
      await using server = await startApp(
        'express',
        { ...metadata, controllers: [Accounts] },
        (app) => app.getHttpAdapter().getInstance().set('case sensitive routing', true),
      );
      return (await server.get('/JSONP')).status === 404;
    };
    expect(await isStrictWith({})).toBe(await isStrictWith({ imports: [] }));
  });

  it('keep JSONP working', async () => {
    await using server = await startApp('express', { controllers: [Accounts] });
    expect((await server.get('/jsonp?callback=f')).text).toContain(`f(${ROW})`);
  });
});

describe("Fastify's hooks", () => {
  it("see the handler's own objects", async () => {
    await using server = await startApp('fastify', { controllers: [Accounts] }, (app) =>
      app
        .getHttpAdapter()
        .getInstance()
        .addHook('preSerialization', async (_: any, __: any, body: Account) => [body.owner]),
    );
    expect((await server.get('/')).text).toBe(`["${TEXT}"]`);
  });
});

it("gives strings to Fastify's reply serializer, which might write a bigint as a number", async () => {
  await using server = await startApp('fastify', { controllers: [Accounts] }, (app) =>
    app
      .getHttpAdapter()
      .getInstance()
      .setReplySerializer((body: Account) => typeof body.id),
  );
  expect((await server.get('/')).text).toBe('string');
});

describe.each(ADAPTERS)('toJSON on %s', (adapter) => {
  it('is called once if it gives a bigint, so that its side effect loses nothing', async () => {
    await using server = await startApp(adapter, { controllers: [Accounts] });
    expect((await server.get('/queue')).text).toBe(`{"taken":["${TEXT}"]}`);
  });

  it("of the app's own on BigInt.prototype does not round an ID", async () => {
    await using server = await startApp(adapter, { controllers: [Accounts] });
    Reflect.set(BigInt.prototype, 'toJSON', function (this: bigint) {
      return Number(this);
    });
    try {
      expect(JSON.parse((await server.get('/')).text).id).toBe(TEXT);
    } finally {
      Reflect.deleteProperty(BigInt.prototype, 'toJSON');
    }
  });
});

const object = (properties: object) => ({ type: 'object', properties });
const integer = { type: 'integer' };
const withId = (id: object) => ({ 200: object({ id }) });
const account = new Account();
const string = { type: 'string' };
const open = { type: 'object', additionalProperties: true };
const orNull = (type: object) => ({ anyOf: [type, { type: 'null' }] });
const orOpen = (...branches: object[]) => ({ anyOf: [...branches, open] });
const tagged = (kind: string, id: object) => object({ kind: { const: kind }, id });
const kinds = (id: unknown, rest?: object) => ['a', 'b'].map((kind) => ({ kind, id, ...rest }));

// prettier-ignore
const SCHEMAS: [name: string, response: object, body: unknown, sent: unknown][] = [
  ['integer', withId(integer), account, { id: TEXT }],
  ['number', withId({ type: 'number' }), account, { id: TEXT }],
  ['string', withId({ type: 'string' }), account, { id: TEXT }],
  ['any type', withId({}), account, { id: TEXT }],
  ['a nullable integer', withId({ type: ['integer', 'null'] }), account, { id: TEXT }],
  ['a union of integer', withId({ anyOf: [integer, { type: 'null' }] }), account, { id: TEXT }],
  ['a union of string', withId({ anyOf: [{ type: 'string' }, { type: 'null' }] }), account, { id: TEXT }],
  ['a shared schema', withId({ $ref: 'id#' }), account, { id: TEXT }],
  ['a union beside a string', { 200: object({ n: { anyOf: [integer, { type: 'null' }] }, id: { type: 'string' } }) }, { n: 1n, id: ID }, { n: 1, id: TEXT }],
  ['a getter', { 200: object({ id: {}, owner: integer }) }, account, { id: TEXT, owner: TEXT }],
  ['an open object', { 200: { type: 'object', additionalProperties: true } }, { a: { id: ID }, at: new Date(0) }, { a: { id: TEXT }, at: '1970-01-01T00:00:00.000Z' }],
  ['toJSON', withId(integer), { toJSON: () => ({ id: ID }) }, { id: TEXT }],
  ['a status class', { '2xx': object({ id: integer }) }, account, { id: TEXT }],
  ['a content type', { 200: { content: { 'application/json': { schema: object({ id: integer }) } } } }, account, { id: TEXT }],
  ['another status only', { 404: object({}) }, { id: ID }, { id: TEXT }],
  ['an array', { 200: { type: 'array', items: integer } }, [ID, TEXT, 7, '8', 9n, 2 ** 60], [TEXT, TEXT, 7, 8, 9, 2 ** 60]],
  ['a string branch', { 200: { anyOf: [{ ...object({ id: string }), required: ['id'] }, object({ password: string })] } }, account, { id: TEXT }],
  ['an integer branch', { '2XX': orOpen(object({ id: integer })) }, account, { id: TEXT }],
  ['a branch of both types', { 200: orOpen(object({ id: integer, owner: string })) }, account, { id: TEXT, owner: TEXT }],
  ['a branch by content type', { 200: { content: { 'application/json': { schema: orOpen(object({ id: integer })) } } } }, account, { id: TEXT }],
  ['a branch with references', { 200: { definitions: { row: object({ id: { $ref: 'id#' } }) }, ...orOpen({ $ref: '#/definitions/row' }) } }, account, { id: TEXT }],
  ['a branch with a union', { 200: orOpen(object({ id: { anyOf: [{ ...string, format: 'uuid' }, integer] } })) }, account, { id: TEXT }],
  ['a branch and toJSON', { 200: orOpen(object({ id: integer })) }, { id: ID, toJSON: () => ({ id: ID, pin: 1 }) }, { id: TEXT }],
  ['tagged branches', { 200: { type: 'array', items: orOpen(tagged('a', string), tagged('b', integer)) } }, kinds(ID, { pin: 1 }), kinds(TEXT)],
  // oxlint-disable-next-line unicorn/no-thenable
  ['a condition', { 200: { ...object({ id: integer }), if: object({ id: integer }), then: object({ owner: string }), else: object({ password: string }) } }, account, { id: TEXT, owner: TEXT }],
  ['unions of both types', { 200: object({ a: orNull(integer), b: orNull(string), c: orNull(integer) }) }, { a: 3n, b: ID, c: ID }, { a: 3, b: TEXT, c: TEXT }],
  ['a bare union', { 200: orNull(integer) }, ID, TEXT],
  ['a bare integer', { 200: integer }, ID, TEXT],
];

/** As `@RouteSchema` does, which Nest 10 lacks. */
function setSchemas(app: INestApplication, responseOf: (url: string) => object) {
  const fastify = app.getHttpAdapter().getInstance();
  fastify.addSchema({ $id: 'id', type: 'integer' });
  fastify.addHook(
    'onRoute',
    (route: any) => void (route.schema = { response: responseOf(route.url) }),
  );
}

it('refuses a bigint that fits two branches by different types', async () => {
  const ambiguous = { anyOf: [object({ id: integer }), object({ id: string, password: string })] };
  await using server = await startApp('fastify', { controllers: [Accounts] }, (app) =>
    setSchemas(app, () => ({ 200: ambiguous })),
  );
  const { status, text } = await server.get('/');
  expect(status).toBe(500);
  expect(text).not.toContain('secret');
});

const controllers = SCHEMAS.map(([, , body], index) => {
  @Controller(String(index))
  class WithSchema {
    @Get() plain() {
      return body;
    }
    @Get('intercepted')
    @UseInterceptors(SnowflakeInterceptor)
    intercepted() {
      return body;
    }
  }
  return WithSchema;
});

describe.each([
  [true, ''],
  [true, '/intercepted'],
  [false, '/intercepted'],
])("Fastify's response schemas (interceptor: %s) %s", (interceptor, path) => {
  let server: RunningApp;
  beforeAll(async () => {
    const imports = [SnowflakeTestingModule.forRoot({ interceptor })];
    server = await startApp('fastify', { imports, controllers }, (app) =>
      setSchemas(app, (url) => SCHEMAS[parseInt(url.slice(1))][1]),
    );
  });
  afterAll(() => server.app.close());

  it.each(SCHEMAS.map(([name, , , sent], index) => ({ name, sent, index })))(
    'keep the ID exact and other fields out: $name',
    async ({ sent, index }) => {
      const { type, text } = await server.get(`/${index}${path}`);
      expect({ type, body: JSON.parse(text) }).toEqual({ type: 'application/json', body: sent });
    },
  );
});
