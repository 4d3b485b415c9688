import { afterEach, expect, it, jest } from '@jest/globals';
import { Controller, Get, Module } from '@nestjs/common';
import { ExpressAdapter } from '@nestjs/platform-express';
import { Test } from '@nestjs/testing';
import { SnowflakeModule, SnowflakeService } from 'nestjs-snowflake-id';
import { layouts, type LayoutName } from 'nestjs-snowflake-id/core';
import {
  createTestGenerator,
  SnowflakeTestingModule,
  withTestIds,
} from 'nestjs-snowflake-id/testing';
import { ID, TEXT } from './apps.js';
import { FastifyAdapter } from './platform-fastify.js';

const FIRST = '1874244142494646272';

afterEach(() => void jest.useRealTimers());

it('gives each of several apps the same IDs, under fake timers', async () => {
  jest.useFakeTimers({ now: 0 });
  const imports = [SnowflakeTestingModule.forRoot()];
  const apps = await Promise.all([1, 2].map(() => Test.createTestingModule({ imports }).compile()));
  for (const app of apps) {
    await app.init();
    const ids = app.get(SnowflakeService);
    expect(ids.nextString()).toBe(FIRST);
    expect(await ids.nextIdsAsync(10_000)).toHaveLength(10_000);
    expect(ids.status()).toMatchObject({ state: 'ready', counters: { ids: 10_001 } });
  }
  expect(jest.getTimerCount()).toBe(0);
  await Promise.all(apps.map((app) => app.close()));
});

it.each([
  ['Express', () => new ExpressAdapter()],
  ['Fastify', () => new FastifyAdapter()],
  ['Fastify without middleware', () => new FastifyAdapter({ skipMiddie: true })],
])('serves a testing module on %s, whose server comes late', async (_, adapter) => {
  @Controller()
  class Orders {
    @Get() one() {
      return { id: ID };
    }
  }
  const imports = [SnowflakeTestingModule.forRoot()];
  const module = await Test.createTestingModule({ imports, controllers: [Orders] }).compile();
  const app = module.createNestApplication(adapter(), { forceCloseConnections: true });
  await app.listen(0, '127.0.0.1');
  try {
    const gate = jest.spyOn(app.get(SnowflakeService), 'afterFreeze');
    expect(await (await fetch(await app.getUrl())).json()).toEqual({ id: TEXT });
    expect(gate).toHaveBeenCalledTimes(1);
  } finally {
    await app.close();
  }
});

it("replaces the generator of an app, and keeps the app's layout", async () => {
  const connect = jest.fn<() => never>();
  const store = { name: 'production', howToReset: () => '', connect };
  @Module({
    imports: [SnowflakeModule.forRootAsync({ useFactory: () => ({ layout: 'discord', store }) })],
  })
  class AppModule {}

  const builder = Test.createTestingModule({ imports: [AppModule] });
  const app = await withTestIds(builder, { workerId: 3, startAt: '2026-02-01' }).compile();
  expect(layouts.discord.decode(app.get(SnowflakeService).nextId())).toEqual({
    timestamp: Date.UTC(2026, 1, 1),
    datacenterId: 0,
    workerId: 3,
    sequence: 0,
  });
  await app.close();
  expect(connect).not.toHaveBeenCalled();
});

it("keeps the layout of an app's own generator", async () => {
  const generator = createTestGenerator({ layout: 'safe53' });
  const builder = Test.createTestingModule({ imports: [SnowflakeModule.forRoot({ generator })] });
  const app = await withTestIds(builder).compile();
  expect(app.get(SnowflakeService)).not.toBe(generator);
  expect(app.get(SnowflakeService).nextId()).toBe(generator.nextId());
  await app.close();
});

it.each(Object.keys(layouts) as LayoutName[])('gives rising IDs on %s', (layout) => {
  const ids = createTestGenerator({ layout }).nextIds(70_000);
  expect(ids.every((id, index) => id > (ids[index - 1] ?? 0n))).toBe(true);
});

it('refuses what the real generator refuses', async () => {
  expect(() => createTestGenerator({ workerId: 1024 })).toThrow('workerId');
  expect(() => createTestGenerator({ startAt: '2001-01-01' }).nextId()).toThrow('startAt');
  const ids = createTestGenerator();
  await ids.close();
  expect(() => ids.nextId()).toThrow('closed');
});
