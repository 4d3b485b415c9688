// Runs each app with and without the module. Where the first has a bigint, the second has its text,
// so the two must send the same.
import { describe, expect, it } from '@jest/globals';
import {
  ClassSerializerInterceptor,
  Controller,
  Get,
  HttpException,
  type INestApplication,
  Module,
  Query,
  Res,
  UseInterceptors,
} from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import { Exclude } from 'class-transformer';
import fc from 'fast-check';
import { SnowflakeTestingModule } from 'nestjs-snowflake-id/testing';
import { type Adapter, ID, startApp, TEXT } from '../apps.js';

const SETTINGS = { seed: 19, numRuns: Number(process.env.HIDDEN_RUNS ?? 120) };

class Card {
  @Exclude() pin = 'pin';
  number = '4111';
  note = 'note';
  constructor(readonly id: unknown) {}
}

const string = { type: 'string' };
const card = { type: 'object', properties: { id: string, number: string, added: string } };
const SCHEMAS: Record<string, object | undefined> = {
  none: undefined,
  plain: card,
  open: { type: 'object', additionalProperties: true },
  union: {
    anyOf: [
      { ...card, required: ['id'] },
      { type: 'object', additionalProperties: true },
    ],
  },
  typed: { content: { 'application/json': { schema: card } } },
};

const withoutNumber = (body: object) => JSON.stringify({ ...body, number: undefined });

/** What a hook may do with a body. `id` is a bigint only in the app with the module. */
const STEPS: Record<string, (body: any, id: unknown, reply: any) => unknown> = {
  pass: (body) => body,
  mask: (body) => ({ ...body, number: '****' }),
  erase: (body) => (delete body.number, body),
  maskCards: (body) => (body instanceof Card ? { id: body.id } : body),
  add: (body, id) => ({ ...body, added: id }),
  wrap: (body) => ({ data: body }),
  status: (body, _, reply) => (reply.status(202), body),
  serializer: (body, _, reply) => (reply.serializer?.(withoutNumber), body),
  refuse: (body) => {
    // The refusal itself must pass. Express 4 sends nothing if an error's body throws too.
    if (body.number === '4111') throw new HttpException('Refused', 403);
    return body;
  },
};

const PLACES = ['handler', 'early', 'late', 'route'] as const;

type Configure = (server: any) => unknown;

/** The query string says which step is taken in each place. */
function start(adapter: Adapter, withModule: boolean, configure: Configure) {
  const idFor = (query: any) => (withModule && query.bigint ? ID : TEXT);
  // An override of Express's `json` that was there first runs last, and must add no bigint.
  const isAfterModule = (place: string) => adapter === 'express' && place === 'early';
  const step = (place: string, query: any, reply: unknown, body: unknown) =>
    STEPS[query[place] ?? 'pass'](body, isAfterModule(place) ? TEXT : idFor(query), reply);
  const fastifyHook = (place: string) => async (request: any, reply: unknown, body: unknown) =>
    step(place, request.query, reply, body);
  const wrapJson = (place: string, owner: any) => {
    const { json } = owner;
    owner.json = function (body: unknown) {
      return json.call(this, step(place, this.req.query, this, body));
    };
  };
  const addHook = (place: string, server: any) =>
    adapter === 'fastify'
      ? server.addHook('preSerialization', fastifyHook(place))
      : wrapJson(place, server.response);

  @Controller()
  class Cards {
    @Get('plain') plain(@Query() query: any, @Res({ passthrough: true }) reply: unknown) {
      return step('handler', query, reply, new Card(idFor(query)));
    }
    @UseInterceptors(ClassSerializerInterceptor)
    @Get('serialized')
    serialized(@Query() query: any, @Res({ passthrough: true }) reply: unknown) {
      return this.plain(query, reply);
    }
    @Get('sent') sent(@Query() query: any, @Res() reply: any) {
      reply.send(this.plain(query, reply));
    }
  }
  // One controller for each schema, since a schema belongs to a route.
  const controllers = Object.keys(SCHEMAS).map((name) => {
    @Controller(name)
    class WithSchema extends Cards {}
    return WithSchema;
  });

  @Module({})
  class Hooks {
    constructor(private readonly host: HttpAdapterHost) {}
    onApplicationBootstrap() {
      addHook('late', this.host.httpAdapter.getInstance());
    }
  }

  const imports = withModule ? [SnowflakeTestingModule.forRoot(), Hooks] : [Hooks];
  return startApp(adapter, { imports, controllers }, (app: INestApplication) => {
    const server = app.getHttpAdapter().getInstance();
    configure(server);
    addHook('early', server);
    if (adapter === 'express') {
      return app.use((_: unknown, response: unknown, next: () => void) => {
        wrapJson('route', response);
        next();
      });
    }
    server.addHook('onRoute', (route: any) => {
      const schema = SCHEMAS[route.url.split('/')[1]];
      if (schema) route.schema = { response: { 200: structuredClone(schema) } };
      route.preSerialization = fastifyHook('route');
    });
  });
}

const steps = fc.constantFrom(...Object.keys(STEPS), 'pass', 'pass');
const paths = fc
  .tuple(
    fc.constantFrom(...Object.keys(SCHEMAS)),
    fc.constantFrom('plain', 'serialized', 'sent'),
    fc.record(Object.fromEntries(PLACES.map((place) => [place, steps]))),
    fc.constantFrom('&bigint=1', '&bigint=1', ''),
  )
  .map(([schema, route, taken, id]) => `/${schema}/${route}?${new URLSearchParams(taken)}${id}`);

const hideNote = (key: string, value: unknown) => (key === 'note' ? undefined : value);

describe('an app sends the same with the module as without it', () => {
  it.each<[Adapter, string, Configure]>([
    ['express', 'no settings', () => {}],
    ['express', 'a replacer', (server) => server.set('json replacer', hideNote)],
    ['express', 'a list of keys', (server) => server.set('json replacer', ['id', 'added'])],
    ['fastify', 'no settings', () => {}],
    ['fastify', 'a reply serializer', (server) => server.setReplySerializer(withoutNumber)],
    ['fastify', 'a compiler', (server) => server.setSerializerCompiler(() => withoutNumber)],
  ])('on %s with %s', async (adapter, _, configure) => {
    await using ours = await start(adapter, true, configure);
    await using theirs = await start(adapter, false, configure);
    expect((await theirs.get('/none/plain')).text).toContain(TEXT);
    const sendsTheSame = async (path: string) => {
      const [sent, expected] = await Promise.all([ours.get(path), theirs.get(path)]);
      expect(sent).toEqual(expected);
    };
    await fc.assert(fc.asyncProperty(paths, sendsTheSame), SETTINGS);
  });
});

it.each(['late', 'route'])("lets Fastify's %s hook mask and add fields", async (place) => {
  await using server = await start('fastify', true, () => {});
  const masked = await server.get(`/plain/plain?${place}=mask`);
  expect(masked.text).toBe(`{"id":"${TEXT}","number":"****"}`);
  const added = await server.get(`/none/plain?${place}=add&bigint=1`);
  expect(JSON.parse(added.text)).toMatchObject({ id: TEXT, added: TEXT });
});
