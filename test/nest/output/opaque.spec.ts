import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { ClassSerializerInterceptor, Controller, Get, Param } from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import { PickType } from '@nestjs/swagger';
import { Exclude, Expose, instanceToPlain, plainToInstance } from 'class-transformer';
import { stringifyBigints } from 'nestjs-snowflake-id';
import { IsSnowflakeId, Opaque } from 'nestjs-snowflake-id/class-validator';
import { ADAPTERS, ID, type RunningApp, startApp, TEXT } from '../apps.js';
import { ORDER, OrderId, PLAIN, USER, UserId } from '../opaque-ids.js';

class Order {
  @Opaque(OrderId) id: unknown = ID;
}
class Full extends Order {
  @Opaque(UserId) userIds = [ID, TEXT, null];
  @Opaque(UserId) ownerId = null;
  @Opaque(UserId) absentId?: bigint;
  cents = 5n;
  parts = [new Order()];
}
class Inheriting extends Order {}
class OtherKind extends Order {
  @Opaque(UserId) override id = ID;
}
class Hiding extends Order {
  @Exclude() password = 'hidden';
  @Exclude() @Opaque(UserId) userId = ID;
}
class Renaming extends Order {
  @Opaque(UserId) userId = ID;
  toJSON() {
    return { key: this.id, link: `/users/${this.userId}` };
  }
}
class Delegating {
  @Opaque(OrderId) id = ID;
  @Exclude() password = 'hidden';
  toJSON() {
    return instanceToPlain(this);
  }
}
class Spreading {
  toJSON() {
    return { ...(this as object), kind: 'order' };
  }
}
class BelowToJSON extends Spreading {
  @Opaque(OrderId) id = ID;
}
class Overriding extends Order {
  toJSON() {
    return { key: this.id };
  }
}
class Getter {
  @Expose() @Opaque(UserId) get userId() {
    return ID;
  }
  toJSON() {
    return { userId: this.userId };
  }
}
class Picked extends PickType(Full, ['id']) {
  @Opaque(OrderId) override id = ID;
}

const id = ORDER;
const full = { id, userIds: [USER, USER, null], ownerId: null, cents: '5', parts: [{ id }] };

/** A reply, what is sent, and what is sent with the serializer, which calls no toJSON. */
const CASES: Record<string, [reply: unknown, sent: unknown, serialized?: unknown]> = {
  'lists and null': [new Full(), full],
  nested: [{ data: [{ order: new Full() }] }, { data: [{ order: full }] }],
  frozen: [[Object.freeze(new Order())], [{ id }]],
  'converted before': [stringifyBigints(new Full()), full],
  subclass: [new Inheriting(), { id }],
  'subclass of another kind': [new OtherKind(), { id: USER }],
  excluded: [new Hiding(), { id, password: 'hidden', userId: USER }, { id }],
  'toJSON that renames': [
    new Renaming(),
    { key: id, link: `/users/${USER}` },
    { id, userId: USER },
  ],
  'toJSON that serializes': [new Delegating(), { id }],
  'toJSON of a base class': [new BelowToJSON(), { id, kind: 'order' }, { id }],
  'toJSON of a subclass': [new Overriding(), { key: id }, { id }],
  getter: [new Getter(), { userId: USER }],
  'mapped type': [new Picked(), { id }],
};

@Controller()
class Replies {
  @Get('cases/:name') reply(@Param('name') name: string) {
    return CASES[name][0];
  }
  @Get('rounded') rounded() {
    return Object.assign(new Order(), { id: Number(ID) });
  }
}

describe.each(
  ADAPTERS.flatMap((adapter) => [false, true].map((serializer) => ({ adapter, serializer }))),
)('opaque IDs out on $adapter (serializer: $serializer)', ({ adapter, serializer }) => {
  let server: RunningApp;
  beforeAll(async () => {
    server = await startApp(adapter, { controllers: [Replies] }, (app) => {
      if (serializer) app.useGlobalInterceptors(new ClassSerializerInterceptor(new Reflector()));
    });
  });
  afterAll(() => server.app.close());

  it.each(Object.keys(CASES))('%s', async (name) => {
    const [, sent, serialized = sent] = CASES[name];
    const { text } = await server.get(`/cases/${name}`);
    expect(JSON.parse(text)).toEqual(serializer ? serialized : sent);
  });

  it('answers 500 for an ID that was rounded, and does not show it', async () => {
    const { status, text } = await server.get('/rounded');
    expect(status).toBe(500);
    expect(text).not.toContain(PLAIN);
  });
});

it('works under a Fastify response schema', async () => {
  const string = { type: 'string' };
  const schemas = [{ properties: { id: string } }, { anyOf: [{ properties: { id: string } }] }];
  await using server = await startApp('fastify', {}, async (app) => {
    schemas.forEach((schema, index) => {
      const options = { schema: { response: { 200: { type: 'object', ...schema } } } };
      app
        .getHttpAdapter()
        .getInstance()
        .get(`/${index}`, options, async () => new Hiding());
    });
  });
  for (const path of ['/0', '/1'])
    expect(JSON.parse((await server.get(path)).text)).toEqual({ id });
});

it('needs no module, and leaves the object and its base class as they were', () => {
  const reply = new Renaming();
  expect(JSON.parse(JSON.stringify([reply, Object.assign(new Order(), { userId: 'x' })]))).toEqual([
    { key: id, link: `/users/${USER}` },
    { id, userId: 'x' },
  ]);
  expect(Object.assign({}, reply)).toEqual({ id: ID, userId: ID });
});

it('serves one class for requests and replies, as @SerializeOptions({ type }) does', () => {
  class Both {
    @IsSnowflakeId({ opaque: OrderId }) @Opaque(OrderId) id!: string;
  }
  for (const given of [ID, TEXT, ORDER]) {
    const both = plainToInstance(Both, { id: given });
    expect(instanceToPlain(both)).toEqual({ id });
    expect(JSON.stringify(both)).toBe(`{"id":"${id}"}`);
  }
});
