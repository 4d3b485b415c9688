import { Readable } from 'node:stream';
import { setTimeout } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import * as nest from '@nestjs/common';
import {
  ClassSerializerInterceptor,
  ConflictException,
  Controller,
  Get,
  Header,
  Param,
  Res,
  SerializeOptions,
  Sse,
  StreamableFile,
  UseGuards,
  UseInterceptors,
} from '@nestjs/common';
import { APP_INTERCEPTOR, ExternalContextCreator, Reflector } from '@nestjs/core';
import { Exclude, Expose } from 'class-transformer';
import { SnowflakeInterceptor } from 'nestjs-snowflake-id';
import { SnowflakeTestingModule } from 'nestjs-snowflake-id/testing';
import { map, of } from 'rxjs';
import { z } from 'zod';
import { eventually } from '../../support/processes.js';
import { ADAPTERS, ID, isNest12, type RunningApp, startApp, TEXT } from '../apps.js';

const ROW = `{"id":"${TEXT}"}`;
const JSON_TYPE = 'application/json';
const NDJSON = 'application/x-ndjson';

class Hiding {
  id = ID;
  password = 'secret';
  toJSON() {
    return { id: this.id };
  }
}

class User {
  readonly #name = 'Ada';
  id = ID;
  @Exclude() password = 'secret';
  @Expose() get name() {
    return this.#name;
  }
}

class Tick {
  get data() {
    return { id: ID };
  }
}

async function* yielding(...chunks: unknown[]) {
  yield* chunks;
}

const cached = { id: ID, items: [{ id: ID }] };
let idle: Readable;
const DEEP = `${'['.repeat(1500)}${']'.repeat(1500)}`;

type Case = [name: string, handler: () => unknown, text: string, type?: string];
// prettier-ignore
const BODIES: Case[] = [
  ['an object', () => ({ id: ID }), ROW],
  ['a promise', async () => ({ id: ID }), ROW],
  ['an observable', () => of({ id: ID }), ROW],
  ['nested values', () => ({ a: [[ID, null], { b: -1n }], c: 1 }), `{"a":[["${TEXT}",null],{"b":"-1"}],"c":1}`],
  ['a bare bigint', () => ID, `"${TEXT}"`],
  ['a bare zero', () => 0n, '"0"'],
  ['an object with toJSON', () => [new Hiding()], `[${ROW}]`],
  ['a toJSON that gives a bigint', () => ({ toJSON: () => ID }), `"${TEXT}"`],
  ['a date', () => ({ id: ID, at: new Date(0) }), `{"id":"${TEXT}","at":"1970-01-01T00:00:00.000Z"}`],
  ['a nested buffer', () => ({ id: ID, b: Buffer.from('a') }), `{"id":"${TEXT}","b":{"type":"Buffer","data":[97]}}`],
  ['a frozen object', () => Object.freeze([Object.freeze({ id: ID })]), `[${ROW}]`],
  ['a cached object', () => cached, `{"id":"${TEXT}","items":[${ROW}]}`],
  ['1,500 levels with no bigint', () => JSON.parse(DEEP), DEEP],
  ['a file', () => new StreamableFile(Buffer.from('bytes')), 'bytes', 'application/octet-stream'],
];
// prettier-ignore
const STREAMS: Case[] = [
  ['an async generator', () => yielding({ id: ID }, new Hiding()), `${ROW}\n${ROW}\n`, NDJSON],
  ['a stream of bare bigints', () => yielding(ID), `"${TEXT}"\n`, NDJSON],
  ['an object stream', () => Readable.from([{ id: ID }]), `${ROW}\n`, NDJSON],
  ['a web stream', () => Readable.toWeb(Readable.from([{ id: ID }])), `${ROW}\n`, NDJSON],
  ['a stream of text', () => yielding('a', 'b'), 'ab', 'text/plain'],
  ['a stream of bytes', () => Readable.from([Buffer.from('ab')], { objectMode: false }), 'ab', 'application/octet-stream'],
  ['a web response', () => Response.json({ id: TEXT }), ROW],
];
const CASES = isNest12 ? [...BODIES, ...STREAMS] : BODIES;

@Controller()
class Bodies {
  @Get('case/:name') body(@Param('name') name: string) {
    return CASES.find((row) => row[0] === name)![1]();
  }
  @Get('intercepted/:name')
  @UseInterceptors(SnowflakeInterceptor)
  intercepted(@Param('name') name: string) {
    return this.body(name);
  }
  @Get('thrown') thrown() {
    throw new ConflictException({ id: ID });
  }
  @Get('guarded')
  @UseGuards({ canActivate: () => Promise.reject(new ConflictException({ id: ID })) })
  guarded() {}
  @Get('res') res(@Res() response: any) {
    response.status(202).send({ id: ID });
  }
  @Get('res-bare') resBare(@Res() response: any) {
    response.send(ID);
  }
  @Get('text') @Header('content-type', 'text/plain') text() {
    return ID;
  }
  @Get('circular') circular() {
    const order = { id: ID, items: [] as unknown[] };
    order.items.push({ order });
    return order;
  }
  @Get('idle') idle() {
    idle = new Readable({ objectMode: true, read() {} });
    idle.push({ id: ID });
    return idle;
  }
  @Sse('late-events') async lateEvents() {
    return of({ data: { id: ID } });
  }
  @Sse('no-events') async noEvents() {
    await setTimeout(30);
    throw new ConflictException({ id: ID });
  }
  @Sse('guarded-events')
  @UseGuards({
    canActivate: () => setTimeout(30).then(() => Promise.reject(new ConflictException({ id: ID }))),
  })
  guardedEvents() {}
  @Get('iterable') iterable() {
    return { page: 1, [Symbol.asyncIterator]: () => yielding() };
  }
  @Get('piped') piped() {
    return Readable.from(['a', 'b']);
  }
  @Get('envelope')
  @UseInterceptors({ intercept: (_, next) => next.handle().pipe(map((data) => ({ data }))) })
  envelope() {
    return yielding({ id: ID });
  }
  @Get('nothing') nothing() {}
  @Sse('bare-events') bareEvents() {
    return of(ID, 'hi', null);
  }
  @Sse('events') events() {
    return of({ data: { id: ID }, id: ID, type: 'made' }, new Tick(), { data: ID }, { data: 'hi' });
  }
}

const dataOf = (events: string) => events.match(/(?<=^data: ).*/gm);

describe.each(ADAPTERS)('JSON out on %s', (adapter) => {
  let server: RunningApp;
  let optedOut: RunningApp;
  beforeAll(async () => {
    server = await startApp(adapter, { controllers: [Bodies] });
    optedOut = await startApp(adapter, {
      imports: [SnowflakeTestingModule.forRoot({ interceptor: false })],
      controllers: [Bodies],
    });
  });
  afterAll(() => Promise.all([server.app.close(), optedOut.app.close()]));

  it.each(CASES.map(([name, , text, type = JSON_TYPE]) => ({ name, text, type })))(
    'sends $name',
    async ({ name, text, type }) => {
      const expected = { status: 200, type, text };
      expect(await server.get(`/case/${name}`)).toEqual(expected);
      expect(await server.get(`/intercepted/${name}`)).toEqual(expected);
      expect(await optedOut.get(`/intercepted/${name}`)).toEqual(expected);
    },
  );

  it.each([
    ['/thrown', 409, JSON_TYPE, ROW],
    ['/guarded', 409, JSON_TYPE, ROW],
    ['/guarded-events', 409, JSON_TYPE, ROW],
    ['/res', 202, JSON_TYPE, ROW],
    ['/res-bare', 200, JSON_TYPE, `"${TEXT}"`],
    ['/text', 200, 'text/plain', TEXT],
  ])('answers %s', async (path, status, type, text) => {
    expect(await server.get(path)).toEqual({ status, type, text });
  });

  it('converts server-sent events', async () => {
    const { text } = await server.get('/events');
    expect(text).toContain(`event: made\nid: ${TEXT}\n`);
    expect(dataOf(text)).toEqual([ROW, ROW, `"${TEXT}"`, 'hi']);
    expect(dataOf((await server.get('/late-events')).text)).toEqual([ROW]);
  });

  it('sends an empty reply', async () => {
    expect(await server.get('/nothing')).toMatchObject({ status: 200, text: '' });
  });

  it('sends an error event if an @Sse() handler throws after its headers', async () => {
    expect((await server.get('/no-events')).text).toMatch(/event: error\n[^]*Conflict/);
  });

  it("changes neither the handler's objects nor BigInt", async () => {
    await server.get('/case/a cached object');
    expect(cached).toEqual({ id: ID, items: [{ id: ID }] });
    expect('toJSON' in BigInt.prototype).toBe(false);
  });

  it('answers 500 to a circular body, and goes on', async () => {
    expect((await server.get('/circular')).status).toBe(500);
    expect((await server.get('/case/an object')).text).toBe(ROW);
  });

  it('refuses SnowflakeInterceptor in an app without the module', async () => {
    await using bare = await startApp(adapter, { imports: [], controllers: [Bodies] });
    expect((await bare.get('/intercepted/a bare bigint')).status).toBe(500);
  });

  it('leaves an app with interceptor: false alone', async () => {
    expect((await optedOut.get('/case/an object')).status).toBe(500);
  });

  if (!isNest12) {
    it('leaves a stream to be sent as it would have been', async () => {
      expect((await server.get('/iterable')).text).toBe('{"page":1}');
      if (adapter === 'fastify') expect((await server.get('/piped')).text).toBe('ab');
    });
  } else {
    it('takes a bare value as the data of an event', async () => {
      expect(dataOf((await server.get('/bare-events')).text)).toEqual([`"${TEXT}"`, 'hi']);
    });

    it('converts a stream in an envelope', async () => {
      expect((await server.get('/envelope')).text).toBe(`${ROW}\n`);
    });

    it('destroys an idle stream when its client leaves', async () => {
      const reader = (await fetch(`${server.url}/idle`)).body!.getReader();
      await reader.read();
      await reader.cancel();
      await eventually(() => expect(idle.destroyed).toBe(true));
    });
  }
});

// The schema accepts only a bigint, so it fails if the conversion comes first.
const schema = z.object({ id: z.bigint(), name: z.string() });

const users = (...interceptors: any[]) => {
  @Controller()
  @SerializeOptions({ schema } as object)
  @UseInterceptors(...interceptors)
  class Users {
    @Get('one') one() {
      return new User();
    }
    @Get('stream') stream() {
      return yielding(new User());
    }
    @Sse('events') events() {
      return of({ data: new User() });
    }
  }
  return [Users];
};
const global = (useClass: any) => ({ provide: APP_INTERCEPTOR, useClass });

const SERIALIZERS: any[] = [ClassSerializerInterceptor];
if (isNest12) SERIALIZERS.push(nest.StandardSchemaSerializerInterceptor);

describe.each(ADAPTERS)("Nest's serializers on %s", (adapter) => {
  describe.each(SERIALIZERS)('%p', (Serializer) => {
    const USER = `{"id":"${TEXT}","name":"Ada"}`;
    // prettier-ignore
    const BINDINGS: Record<string, () => Promise<RunningApp>> = {
      'as APP_INTERCEPTOR': () => startApp(adapter, { controllers: users(), providers: [global(Serializer)] }),
      'by useGlobalInterceptors': () => startApp(adapter, { controllers: users() }, (app) => app.useGlobalInterceptors(new Serializer(new Reflector()))),
      'on the controller': () => startApp(adapter, { controllers: users(Serializer) }),
      'before SnowflakeInterceptor': () => startApp(adapter, { controllers: users(SnowflakeInterceptor), providers: [global(Serializer)] }),
      'before SnowflakeInterceptor, under interceptor: false': () => startApp(adapter, { imports: [SnowflakeTestingModule.forRoot({ interceptor: false })], controllers: users(Serializer, SnowflakeInterceptor) }),
      'in a module that comes first': () => startApp(adapter, { imports: [{ module: class First {}, global: true, providers: [global(Serializer)] }, SnowflakeTestingModule.forRoot()], controllers: users() }),
      'after SnowflakeInterceptor': () => startApp(adapter, { controllers: users(Serializer), providers: [global(SnowflakeInterceptor)] }),
    };

    it.each(Object.keys(BINDINGS))('hides fields when bound %s', async (binding) => {
      await using server = await BINDINGS[binding]();
      expect((await server.get('/one')).text).toBe(USER);
      if (isNest12) expect((await server.get('/stream')).text).toBe(`${USER}\n`);
      if (Serializer === ClassSerializerInterceptor) {
        expect(dataOf((await server.get('/events')).text)).toEqual([USER]);
      }
    });
  });
});

it("leaves alone another library's handler, which Nest takes for HTTP by default", async () => {
  class Consumer {
    handle(id: bigint) {
      return id;
    }
  }
  await using server = await startApp('express', { providers: [Consumer] });
  const consumer = server.app.get(Consumer);
  const method = Reflect.get(consumer, 'handle');
  const handle = server.app.get(ExternalContextCreator).create(consumer as any, method, 'handle');
  expect(await handle(ID)).toBe(ID);
});
