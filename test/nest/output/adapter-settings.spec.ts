import { describe, expect, it } from '@jest/globals';
import { Controller, Get, Res } from '@nestjs/common';
import { ADAPTERS, ID, startApp, TEXT } from '../apps.js';
import { Account } from './account.js';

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

  it('extend a replacer only once', async () => {
    await using server = await startApp('express', { controllers: [Accounts] });
    const express = server.app.getHttpAdapter().getInstance();
    express.set('json replacer', (_: string, value: unknown) => value);
    const afterRequest = () => server.get('/').then(() => express.get('json replacer'));
    expect(await afterRequest()).toBe(await afterRequest());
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
