// Each test takes away a private part of Fastify or Nest, as a later release might.
import { describe, expect, it } from '@jest/globals';
import { Controller, SetMetadata } from '@nestjs/common';
import { ModuleRef, ModulesContainer } from '@nestjs/core';
import { MessagePattern } from '@nestjs/microservices';
import { providersOf } from '../../../libs/snowflake/src/nest/app-providers.js';
import { startApp } from '../apps.js';

const unsupported = (part: string) =>
  expect.objectContaining({ code: 'UNSUPPORTED', message: expect.stringContaining(part) });

const keyOf = (owner: object, description: string) =>
  Object.getOwnPropertySymbols(owner).find((key) => key.description === description)!;

describe('the start fails', () => {
  it.each([
    ['fastify.context', 'fastify.Request'],
    ['fastify.reply.serializer', 'fastify.Reply'],
    ['fastify.replySerializerDefault', undefined],
  ])('if Fastify has no %s', async (field, holder) => {
    const starting = startApp('fastify', {}, (app) => {
      const fastify = app.getHttpAdapter().getInstance();
      if (!holder) return delete fastify[keyOf(fastify, field)];
      fastify[keyOf(fastify, holder)] = new Proxy(fastify[keyOf(fastify, holder)], {
        construct(original, args) {
          const made = new original(...args);
          delete made[keyOf(made, field)];
          return made;
        },
      });
    });
    await expect(starting).rejects.toEqual(unsupported(field));
  });

  it.each([
    ['microservices:handler_type', undefined],
    ['microservices:handler_type', 'message'],
    ['microservices:pattern', undefined],
  ])("if a message handler's %s is %s", async (key, value) => {
    @Controller()
    class Orders {
      @SetMetadata(key, value) @MessagePattern('order') order() {}
    }
    await expect(startApp('express', { controllers: [Orders] })).rejects.toEqual(
      unsupported('@MessagePattern()'),
    );
  });
});

it.each(['token', 'instance', 'isDependencyTreeStatic'])(
  "refuses Nest's list of providers if they have no %s",
  async (field) => {
    await using server = await startApp('express', {});
    const modules = server.app.get(ModulesContainer);
    const providers = [...modules.values()][0].providers;
    const real = providers.get(ModuleRef)!;
    providers.set(ModuleRef, Object.create(real, { [field]: { value: undefined } }));
    expect(() => providersOf(modules)).toThrow(unsupported('providers'));
    providers.set(ModuleRef, real);
  },
);
