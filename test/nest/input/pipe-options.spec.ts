import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import {
  Body,
  Controller,
  Get,
  NotFoundException,
  Param,
  Post,
  Query,
  UnprocessableEntityException,
  ValidationPipe,
} from '@nestjs/common';
import { ParseSnowflakePipe } from 'nestjs-snowflake-id';
import { ADAPTERS, ID, type RunningApp, startApp, TEXT } from '../apps.js';
import { ORDER, OrderId, USER } from '../opaque-ids.js';

const NEXT = String(ID + 1n);
const seen = (ids?: unknown[]) => ({ seen: ids?.map((id) => `${typeof id} ${String(id)}`) });
const list = (options = {}) => new ParseSnowflakePipe({ each: true, type: 'bigint', ...options });
const notFound = (message: string) => new NotFoundException({ why: message });

@Controller()
class Inputs {
  @Get('bigints') bigints(@Query('ids', list()) ids: bigint[]) {
    return seen(ids);
  }
  @Get('strings') strings(@Query('ids', list({ type: 'string', optional: true })) ids?: string[]) {
    return seen(ids);
  }
  @Get('opaque') opaque(@Query('ids', list({ opaque: OrderId })) ids: bigint[]) {
    return seen(ids);
  }
  @Post('body') body(@Body('ids', list()) ids: bigint[]) {
    return { count: ids.length };
  }
  @Get('406/:id') status(
    @Param('id', new ParseSnowflakePipe({ errorHttpStatusCode: 406 })) _id: string,
  ) {}
  @Get('own') own(@Query('ids', list({ exceptionFactory: notFound })) _ids: bigint[]) {}
}

describe.each(ADAPTERS)("the pipe's options on %s", (adapter) => {
  let server: RunningApp;
  beforeAll(async () => {
    server = await startApp(adapter, { controllers: [Inputs] }, (app) =>
      app.useGlobalPipes(new ValidationPipe({ transform: true })),
    );
  });
  afterAll(() => server.app.close());
  const read = async (path: string) => JSON.parse((await server.get(path)).text);
  const send = async (ids: string) =>
    JSON.parse((await server.post('/body', `{"ids":${ids}}`)).text);
  const refused = (cause: string) => ({
    statusCode: 400,
    code: 'INVALID_ID',
    message: expect.stringMatching(`^ids: .*${cause}`),
  });

  it.each([
    [`ids=${TEXT},${NEXT}`, [TEXT, NEXT]],
    [`ids=${TEXT}&ids=${NEXT}`, [TEXT, NEXT]],
    [`ids=${TEXT}%2C+${NEXT}&ids=007`, [TEXT, NEXT, '7']],
    [`ids=${TEXT}`, [TEXT]],
    ['ids=', []],
  ])('reads the list ?%s', async (query, ids) => {
    expect(await read(`/bigints?${query}`)).toEqual(seen(ids.map(BigInt)));
    expect(await read(`/strings?${query}`)).toEqual(seen(ids));
  });

  it('refuses the whole list for one bad item, and a missing list unless it is optional', async () => {
    expect(await read(`/bigints?ids=${TEXT},0x10`)).toMatchObject(refused('"0x10".*digits'));
    expect(await read('/bigints?ids=1,,2')).toMatchObject(refused('empty'));
    expect(await send(`["1",${TEXT}]`)).toMatchObject(refused('rounded'));
    expect(await send('[["1"]]')).toMatchObject(refused('an array'));
    expect(await read('/bigints')).toMatchObject(refused('undefined'));
    expect(await read('/strings')).toEqual({});
  });

  it('reads a list of opaque IDs, and refuses digits or another kind in it', async () => {
    expect(await read(`/opaque?ids=${ORDER},${ORDER}`)).toEqual(seen([ID, ID]));
    for (const other of [TEXT, USER]) {
      expect(await read(`/opaque?ids=${ORDER},${other}`)).toMatchObject(refused(''));
    }
  });

  it('takes up to 10,000 IDs', async () => {
    const ones = (count: number) => Array(count).fill(1).join();
    expect(await send('[]')).toEqual({ count: 0 });
    expect(await send(`[${ones(10_000)}]`)).toEqual({ count: 10_000 });
    expect(await send(`[${ones(10_001)}]`)).toMatchObject(refused('at most 10000'));
    expect(await send(`"${ones(10_001)}"`)).toMatchObject(refused('at most 10000'));
  });

  it("answers with the app's own status or exception", async () => {
    expect(await read('/406/x')).toEqual({
      statusCode: 406,
      error: 'Not Acceptable',
      message: expect.stringMatching(/^id: .*digits/),
    });
    expect((await server.get('/own?ids=1,x')).status).toBe(404);
    expect(await read('/own?ids=1,x')).toEqual({ why: expect.stringMatching(/^ids: "x"/) });
  });
});

it("throws Nest's class for the status, so that a filter for that class catches it", () => {
  const pipe = list({ errorHttpStatusCode: 422 });
  expect(() => pipe.transform('x')).toThrow(UnprocessableEntityException);
});

it('needs the type of a list, which the compiler does not record', () => {
  expect(() => new ParseSnowflakePipe({ each: true })).toThrow('`type` option');
});
