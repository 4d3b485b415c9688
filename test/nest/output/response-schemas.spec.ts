// oxlint-disable unicorn/no-thenable -- `then` is a keyword of JSON Schema
import { afterAll, beforeAll, describe, expect, it, jest } from '@jest/globals';
import {
  Controller,
  Get,
  type INestApplication,
  Query,
  Res,
  UseInterceptors,
} from '@nestjs/common';
import { SnowflakeInterceptor } from 'nestjs-snowflake-id';
import { SnowflakeTestingModule } from 'nestjs-snowflake-id/testing';
import { z } from 'zod';
import { ID, type RunningApp, startApp, TEXT } from '../apps.js';
import { Account } from './account.js';

// Ajv warns about each schema that leaves out `type`, as several here do on purpose.
beforeAll(() => void jest.spyOn(console, 'warn').mockImplementation(() => {}));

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
  ['a condition', { 200: { ...object({ id: integer }), if: object({ id: integer }), then: object({ owner: string }), else: object({ password: string }) } }, account, { id: TEXT, owner: TEXT }],
  ['unions of both types', { 200: object({ a: orNull(integer), b: orNull(string), c: orNull(integer) }) }, { a: 3n, b: ID, c: ID }, { a: 3, b: TEXT, c: TEXT }],
  ['a bare union', { 200: orNull(integer) }, ID, TEXT],
  ['a bare integer', { 200: integer }, ID, TEXT],
];

const SHARED = [
  { $id: 'id', ...integer },
  { $id: 'hashed#', ...integer },
  {
    $id: 'common',
    definitions: {
      id: { $id: '#key', ...integer },
      row: object({ id: { $ref: '#/definitions/id' } }),
    },
  },
];

/** As `@RouteSchema` does, which Nest 10 lacks. */
function setSchemas(app: INestApplication, responseOf: (url: string) => object) {
  const fastify = app.getHttpAdapter().getInstance();
  for (const schema of SHARED) fastify.addSchema(structuredClone(schema));
  fastify.addHook(
    'onRoute',
    (route: any) => void (route.schema = { response: responseOf(route.url) }),
  );
}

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

/** An app with one route for each pair of a response schema and a body. `?type=` sets the type. */
async function serve(
  routes: [response: object, body: unknown][],
  configure?: (fastify: any) => unknown,
  metadata = {},
) {
  const controllers = routes.map(([, body], index) => {
    @Controller(String(index))
    class WithSchema {
      @Get() get(@Res({ passthrough: true }) reply: any, @Query('type') type?: string) {
        if (type) reply.header('content-type', type);
        return body;
      }
    }
    return WithSchema;
  });
  return startApp('fastify', { controllers, ...metadata }, (app) => {
    setSchemas(app, (url) => routes[parseInt(url.slice(1))][0]);
    configure?.(app.getHttpAdapter().getInstance());
  });
}

class Code {
  readonly #text = 'A-1';
  toString() {
    return this.#text;
  }
}

const REFUSED = expect.objectContaining({ statusCode: 500 });
const BYTES = Buffer.from('ab');
const list = (items: unknown, rest?: object) => ({ type: 'array', items, ...rest });
const needs = (required: string, fields: object) => ({ ...object(fields), required: [required] });
const kindIs = (kind: object) => object({ kind });
/** The branch is chosen only if `id` is given the right type. The open one would send `pin`. */
const idIs = (id: object, rest?: object) => ({ ...orOpen(object({ id })), ...rest });
const refTo = ($ref: string, definitions: object) => idIs({ $ref }, { definitions });
const eitherId = (text: object, number: object, fields = {}) => ({
  anyOf: [
    { ...object({ id: string, ...fields }), ...text },
    { ...object({ id: integer }), ...number },
  ],
});
const when = (condition: object) => ({
  ...object({ kind: {} }),
  if: condition,
  // Each also takes any other type, so that a wrong one shows in the reply.
  then: object({ id: { anyOf: [string, {}] } }),
  else: object({ id: { anyOf: [integer, {}] } }),
});
const row = { id: ID, pin: 1 };
const sent = { id: TEXT };
const small = { id: 4n, pin: 1 };
const ofKind = (kind: unknown) => ({ kind, id: 4n });

// prettier-ignore
const KEYWORDS: [name: string, schema: object, body: unknown, sent: unknown][] = [
  ['oneOf', { oneOf: [needs('id', { id: integer }), needs('id', { id: { type: 'boolean' } })] }, row, sent],
  ['oneOf in a field', object({ id: { oneOf: [integer, { type: 'null' }] } }), small, { id: 4 }],
  ['oneOf, where a bare bigint would fit the wrong branch', { oneOf: [object({ id: string }), { ...object({ pin: integer }), not: object({ id: string }) }] }, row, sent],
  ['allOf', orOpen({ allOf: [object({ id: integer }), object({ owner: string })] }), { ...row, owner: ID }, { ...sent, owner: TEXT }],
  ['allOf in a field', idIs({ allOf: [integer] }), row, sent],
  ['patternProperties', orOpen({ type: 'object', patternProperties: { Id$: integer, Key$: string } }), { userId: 4n, userKey: 5n, pin: 1 }, { userId: 4, userKey: '5' }],
  ['patternProperties beside additionalProperties', orOpen({ type: 'object', patternProperties: { Id$: string }, additionalProperties: integer }), { userId: 4n, count: 5n }, { userId: '4', count: 5 }],
  ['properties beside additionalProperties', orOpen({ ...object({ id: string }), additionalProperties: integer }), { id: 4n, count: 5n }, { id: '4', count: 5 }],
  ['a tuple', orOpen(object({ ids: list([string, integer]) })), { ids: [4n, 5n], pin: 1 }, { ids: ['4', 5] }],
  ['additionalItems', orOpen(object({ ids: list([string], { additionalItems: integer }) })), { ids: [4n, 5n], pin: 1 }, { ids: ['4', 5] }],
  ['contains', orOpen(object({ ids: { type: 'array', contains: integer } })), { ids: [4n], pin: 1 }, { ids: [4] }],
  ['a schema that is `true`', idIs(true as never), small, { id: '4' }],

  ...['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf'].map((rule): [string, object, unknown, unknown] =>
    [`${rule} with no type`, { anyOf: [object({ id: { [rule]: /max/i.test(rule) ? 2 : 9 }, pin: {} }), object({ id: {} })] }, small, { id: 4 }]),
  ...Object.entries({ pattern: '^a', minLength: 30, maxLength: 0, enum: ['new'], const: 'new' }).map(([rule, value]): [string, object, unknown, unknown] =>
    [`an integer, or a string with ${rule}`, idIs({ anyOf: [{ ...string, [rule]: value }, integer] }), small, { id: 4 }]),
  ['an integer or any string', idIs({ anyOf: [{ ...string, format: 'uuid' }, string, integer] }), small, { id: '4' }],
  ['a list of types', idIs({ type: ['integer', 'string'] }), small, { id: '4' }],
  ['an enum of numbers', idIs({ enum: [3, 4] }), small, { id: 4 }],
  ['a constant number', idIs({ const: 4 }), small, { id: 4 }],
  ['a branch with any type beside one with a number', { anyOf: [object({ id: integer }), object({ id: {}, pin: {} })] }, small, { id: 4 }],
  ['a string with a rule for numbers', object({ id: { ...string, pattern: '.', allOf: [{ minimum: 0 }] }, n: orNull(integer) }), row, sent],

  ['a reference to an anchor', refTo('#own', { id: { $id: '#own', ...integer } }), row, sent],
  ["a reference to a shared schema's anchor", refTo('common#key', { namesake: { $id: '#key', ...string } }), row, sent],
  ['a reference inside a shared schema', orOpen({ $ref: 'common#/definitions/row' }), row, sent],
  ['a reference inside an anchor', { ...orOpen({ $ref: '#/definitions/row' }), definitions: { id: integer, row: { $id: '#row', ...object({ id: { $ref: '#/definitions/id' } }) } } }, row, sent],
  ['a reference inside a part with an $id', orOpen({ $id: 'part', definitions: { id: integer }, ...object({ id: { $ref: 'part#/definitions/id' }, owner: { $ref: '#/definitions/id' } }) }), { ...row, owner: ID }, { ...sent, owner: TEXT }],
  ['a schema that refers to itself', { definitions: { node: orOpen(object({ id: integer, next: { $ref: '#/definitions/node' } })) }, $ref: '#/definitions/node' }, { ...row, next: row }, { ...sent, next: sent }],

  ['branches that both fit, by different types', eitherId({}, {}), row, REFUSED],
  ['branches told apart by a required field', eitherId({ required: ['id', 'name'] }, {}), small, { id: 4 }],
  ['branches told apart by a number', eitherId({}, {}, { kind: { const: 1 } }), ofKind(2), { id: 4 }],
  ['branches told apart by a boolean', eitherId({}, {}, { kind: { const: true } }), ofKind(false), { id: 4 }],
  ['branches told apart inside allOf', eitherId({ allOf: [{ required: ['name'] }] }, {}), small, { id: 4 }],
  ['branches told apart behind a reference', { definitions: { named: needs('name', { id: string }) }, anyOf: [{ $ref: '#/definitions/named' }, object({ id: integer })] }, small, { id: 4 }],
  ['a required field, which says nothing of an array', { anyOf: [list(integer, { required: ['name'] })] }, [4n], [4]],
  ['a required field, which says nothing of a number', idIs({ anyOf: [{ ...integer, required: ['name'] }] }), small, { id: 4 }],

  ['if a word matches', when({ ...kindIs({ const: 'a' }), required: ['kind'] }), ofKind('a'), { kind: 'a', id: '4' }],
  ['if a word does not match', when(kindIs({ const: 'a' })), ofKind('b'), { kind: 'b', id: 4 }],
  ['if a boolean matches', when(kindIs({ const: true })), ofKind(true), { kind: true, id: '4' }],
  ['if a field is there', when({ type: 'object', required: ['kind'] }), ofKind('a'), { kind: 'a', id: '4' }],
  ['if a tag may be digits, as a bigint may be', when(kindIs({ enum: ['a', '1'] })), ofKind('a'), REFUSED],
  ['if a tag may be a number, as a bigint may be', when(kindIs({ const: 1.5 })), ofKind(1.5), REFUSED],
  ['if a field is tested beside a tag', when(object({ kind: { const: 'a' }, pin: integer })), ofKind('a'), REFUSED],
  ['if more than fields are tested', when({ type: 'object', minProperties: 9 }), ofKind('a'), REFUSED],
  ['if only the condition gives the type', { type: 'object', if: object({ id: integer }), then: object({ id: {} }), else: open }, small, { id: 4 }],

  ['a number such as 1e+21', idIs(integer), { id: 10n ** 21n }, { id: `1${'0'.repeat(21)}` }],
  ['text that is a large fraction', object({ n: { type: 'number' } }), { n: `${2 ** 60}.5` }, { n: 2 ** 60 }],
  ['a default beside an ID', object({ id: integer, tags: list(string, { default: ['new'] }) }), row, { ...sent, tags: ['new'] }],
  ['null beside an ID', object({ id: integer, n: { type: 'null' } }), { id: ID, n: null }, { ...sent, n: null }],
  ['bytes beside a union', object({ id: orNull(integer), bytes: string }), { ...row, bytes: BYTES }, { ...sent, bytes: 'ab' }],
  ['an object with toString', object({ id: orNull(integer), code: string }), { ...row, code: new Code() }, { ...sent, code: 'A-1' }],
  ['a toJSON that gives text', object({ id: orNull(integer), code: {} }), { ...row, code: { toJSON: () => 'A-1' } }, { ...sent, code: 'A-1' }],
  ['a toJSON that hides a field', orNull(open), { ...row, toJSON: () => ({ id: ID }) }, sent],
  ['an array with toJSON', orNull(open), { ids: Object.assign([ID, 1], { toJSON: () => [ID] }) }, { ids: [TEXT] }],
];

describe('a bigint counts as the type that the schema declares', () => {
  let server: RunningApp;
  beforeAll(async () => {
    server = await serve(KEYWORDS.map(([, schema, body]) => [{ 200: schema }, body]));
  });
  afterAll(() => server.app.close());

  it.each(KEYWORDS.map(([name, , , expected], index) => ({ name, expected, index })))(
    'with $name',
    async ({ expected, index }) => {
      expect(JSON.parse((await server.get(`/${index}`)).text)).toEqual(expected);
    },
  );
});

describe('the schema of a reply', () => {
  const content = (schemas: Record<string, object>) => ({
    200: {
      content: Object.fromEntries(
        Object.entries(schemas).map(([type, schema]) => [type, { schema }]),
      ),
    },
  });

  it('is chosen by status and content type', async () => {
    await using server = await serve([
      [{ default: idIs(integer) }, small],
      [content({ 'application/json': object({ pin: integer }), '*/*': idIs(integer) }), small],
      [content({ 'application/hal+json': object({}) }), small],
    ]);
    const textOf = async (path: string) => (await server.get(path)).text;
    expect(await textOf('/0')).toBe('{"id":4}');
    expect(await textOf('/1?type=application/other-json')).toBe('{"id":4}');
    expect(await textOf('/1?type=Application/json ; charset=utf-8')).toBe('{"pin":1}');
    expect(await textOf('/2')).toBe('{"id":"4","pin":1}');
  });

  /** Early releases of Fastify 4 forget the app's compiler when a shared schema is added. */
  const compiledTo = (serialize: (body: any) => unknown) => (fastify: any) =>
    fastify.addHook('onRoute', (route: any) => void (route.serializerCompiler = () => serialize));

  it("may have references that only the app's own compiler accepts", async () => {
    const references = [
      'hashed#',
      '#/definitions/a~1b~0c',
      '#/definitions/a%20b',
      '#/definitions/1%',
    ];
    const definitions = { 'a/b~c': integer, 'a b': integer, '1%': integer };
    // All the routes share one serializer, but each must keep its own schema.
    await using server = await serve(
      references.map(($ref) => [{ 200: refTo($ref, definitions) }, { id: 4n }]),
      compiledTo(JSON.stringify),
    );
    for (const index of references.keys()) {
      expect((await server.get(`/${index}`)).text).toBe('{"id":4}');
    }
  });

  it("may be Zod's, with the app's own compiler", async () => {
    const node: any = z.object({ id: z.bigint() });
    // No JSON Schema holds itself, but another library's schema may.
    node.self = node;
    await using server = await serve(
      [[{ 200: node }, row]],
      compiledTo((body) => `"${node.parse(body).id}"`),
    );
    expect((await server.get('/0')).text).toBe(`"${TEXT}"`);
  });

  it('leaves bigints to a binary serializer', async () => {
    const toBytes = ({ id }: any) => Buffer.from(`${typeof id}:${id}`);
    const routes: [object, unknown][] = [
      [withId(integer), row],
      [{ 200: idIs({ $ref: 'unknown#key' }) }, row],
    ];
    await using server = await serve(routes, compiledTo(toBytes));
    for (const path of ['/0', '/1']) expect((await server.get(path)).text).toBe(`bigint:${TEXT}`);
  });

  it("leaves bytes as they are for the app's own serializer", async () => {
    await using server = await serve(
      [[{ 200: idIs(integer) }, { ...row, bytes: BYTES }]],
      compiledTo(({ bytes }) => String(bytes === BYTES)),
    );
    expect((await server.get('/0')).text).toBe('true');
  });

  it('quotes a bare ID that a hook returns', async () => {
    await using server = await serve([[{ 200: integer }, row]], (fastify) =>
      fastify.addHook('preSerialization', async () => ID),
    );
    expect((await server.get('/0')).text).toBe(`"${TEXT}"`);
  });

  const typeOfId = ({ id }: any) => `"${typeof id}"`;
  it.each<[string, (fastify: any) => unknown]>([
    ['app', (fastify) => fastify.setReplySerializer(typeOfId)],
    [
      'reply',
      (fastify) =>
        fastify.addHook(
          'preHandler',
          async (_: unknown, reply: any) => void reply.serializer(typeOfId),
        ),
    ],
  ])("gives way to the %s's own serializer, which gets strings", async (_, configure) => {
    await using server = await serve([[withId(integer), row]], configure);
    expect((await server.get('/0')).text).toBe('"string"');
  });

  it('does not replace the body of an error that comes later', async () => {
    await using server = await serve([[withId(integer), row]], (fastify) =>
      fastify.addHook('onSend', async (_: unknown, reply: any) => {
        if (reply.statusCode === 200) throw new Error('Too late');
      }),
    );
    expect(JSON.parse((await server.get('/0')).text)).toEqual(REFUSED);
  });

  it('is applied once, however many replies the route has sent', async () => {
    let reads = 0;
    const counted = { toJSON: () => ({ reads: ++reads }) };
    await using server = await serve([
      [{ 200: open }, counted],
      [undefined as never, counted],
    ]);
    for (const path of ['/0', '/1']) {
      const readsInOneReply = async () => ((reads = 0), await server.get(path), reads);
      expect(await readsInOneReply()).toBe(await readsInOneReply());
    }
  });

  it('gets the bigint itself under interceptor: false', async () => {
    const imports = [SnowflakeTestingModule.forRoot({ interceptor: false })];
    await using server = await serve([[withId(integer), row]], undefined, { imports });
    expect((await server.get('/0')).text).toBe(`{"id":${TEXT}}`);
  });
});
