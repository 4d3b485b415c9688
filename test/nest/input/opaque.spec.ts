import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import * as nest from '@nestjs/common';
import {
  Body,
  Controller,
  Get,
  Param,
  Post,
  Query,
  UsePipes,
  ValidationPipe,
} from '@nestjs/common';
import { Type } from 'class-transformer';
import { IsOptional, ValidateNested } from 'class-validator';
import { ParseSnowflakePipe, snowflakeSchema } from 'nestjs-snowflake-id';
import { IsSnowflakeId } from 'nestjs-snowflake-id/class-validator';
import { opaqueId } from 'nestjs-snowflake-id/opaque';
import { ADAPTERS, ID, isNest12, type RunningApp, startApp, TEXT } from '../apps.js';
import { ORDER, OrderId, PLAIN, secret, Unset, USER, UserId } from '../opaque-ids.js';

const opaque = OrderId;
const pipe = new ParseSnowflakePipe({ opaque });
const bySchema = (schema: unknown): any => (isNest12 ? { schema } : pipe);

let received: unknown;
const take = (value: unknown) => void (received = value);

class BigintDto {
  @IsSnowflakeId({ opaque }) id!: bigint;
}
class StringDto {
  @IsSnowflakeId({ opaque }) id!: string;
}
class UnsetDto {
  @IsSnowflakeId({ opaque: Unset }) id!: string;
}
class Move {
  @ValidateNested({ each: true }) @Type(() => StringDto) orders!: StringDto[];
  @IsOptional() @IsSnowflakeId({ opaque: UserId, each: true, type: 'bigint' }) userIds?: bigint[];
}

@Controller()
class Inputs {
  @Get('path/:id') path(@Param('id', pipe) id: bigint) {
    take(id);
  }
  @Get('query') query(
    @Query('id', new ParseSnowflakePipe({ opaque, optional: true })) id?: string,
  ) {
    take(id);
  }
  @Get('list') list(@Query() { userIds }: Move) {
    take(userIds);
  }
  @Post('pipe') pipe(@Body('id', pipe) id: string) {
    take(id);
  }
  @Post('schema') schema(
    @Body('id', bySchema(snowflakeSchema({ opaque, type: 'string' }))) id: string,
  ) {
    take(id);
  }
  @Post('dto') dto(@Body() { id }: BigintDto) {
    take(id);
  }
  @Post('dto-string') dtoString(@Body() { id }: StringDto) {
    take(id);
  }
  @Post('twice') @UsePipes(new ValidationPipe({ transform: true })) twice(
    @Body() { id }: StringDto,
  ) {
    take(id);
  }
  @Post('nested') nested(@Body() move: Move) {
    take(move);
  }
  @Post('unset-pipe') unsetPipe(
    @Body('id', new ParseSnowflakePipe({ opaque: Unset })) _input: string,
  ) {}
  @Post('unset-dto') unsetDto(@Body() _input: UnsetDto) {}
}

const FORGED = opaqueId({ prefix: 'ord', secret: `${secret}!` }).encode(ID);
const REFUSED = [
  TEXT,
  '7',
  7,
  USER,
  FORGED,
  ORDER.toUpperCase(),
  '',
  null,
  undefined,
  [ORDER],
  { sent: TEXT },
];

describe.each(
  ADAPTERS.flatMap((adapter) => [false, true].map((implicit) => ({ adapter, implicit }))),
)('opaque IDs in on $adapter (implicit conversion: $implicit)', ({ adapter, implicit }) => {
  let server: RunningApp;
  beforeAll(async () => {
    server = await startApp(adapter, { controllers: [Inputs] }, (app) => {
      const transformOptions = { enableImplicitConversion: implicit };
      app.useGlobalPipes(
        new ValidationPipe({ transform: true, whitelist: true, transformOptions }),
      );
      if (isNest12) app.useGlobalPipes(new nest.StandardSchemaValidationPipe());
    });
  });
  afterAll(() => server.app.close());

  /** What the handler got, or the status of the error. */
  async function outcome(path: string, body?: object) {
    received = 'not called';
    const { status, text } = await (body
      ? server.post(path, JSON.stringify(body))
      : server.get(path));
    expect(text).not.toContain(PLAIN);
    if (status === 400) expect(text).toMatch(/not an ID of this kind|The ID is missing/);
    return status < 400 ? received : status;
  }

  it.each([
    ['pipe', ORDER],
    ['schema', ORDER],
    ['dto', ID],
    ['dto-string', ORDER],
    ['twice', ORDER],
  ])('%s gives the text or a plain bigint, and 400 to anything else', async (way, given) => {
    expect(await outcome(`/${way}`, { id: ORDER })).toBe(given);
    for (const id of REFUSED) expect(await outcome(`/${way}`, { id })).toBe(400);
  });

  it('reads paths and queries', async () => {
    expect(await outcome(`/path/${ORDER}`)).toBe(ID);
    expect(await outcome(`/path/${TEXT}`)).toBe(400);
    expect(await outcome(`/query?id=${ORDER}`)).toBe(ORDER);
    expect(await outcome(`/query?id=${TEXT}`)).toBe(400);
    expect(await outcome('/query')).toBeUndefined();
    expect(await outcome(`/list?userIds=${USER}`)).toEqual([ID]);
    expect(await outcome(`/list?userIds=${USER}&userIds=${TEXT}`)).toBe(400);
  });

  it('reads nested objects and lists', async () => {
    const move = { orders: [{ id: ORDER }], userIds: [USER, UserId.encode(2n)] };
    expect(await outcome('/nested', move)).toEqual({ orders: [{ id: ORDER }], userIds: [ID, 2n] });
    expect(await outcome('/nested', { orders: [], userIds: null })).toEqual({
      orders: [],
      userIds: null,
    });
    expect(await outcome('/nested', { ...move, orders: [{ id: ORDER }, { id: TEXT }] })).toBe(400);
    expect(await outcome('/nested', { ...move, userIds: [USER, ORDER] })).toBe(400);
  });

  it("does not blame the client for the app's missing secret", async () => {
    expect(await outcome('/unset-pipe', { id: ORDER })).toBe(500);
    expect(await outcome('/unset-dto', { id: ORDER })).toBe(500);
  });
});

it('still refuses plain digits without `transform: true`', async () => {
  const read = (id: string) =>
    new ValidationPipe().transform({ id }, { type: 'body', metatype: StringDto });
  expect(await read(ORDER)).toEqual({ id: ORDER });
  await expect(read(TEXT)).rejects.toThrow('Bad Request');
});

it('says that a missing ID is missing', () => {
  const pipe = new ParseSnowflakePipe({ opaque: OrderId, type: 'string', each: true });
  expect(() => pipe.transform(undefined)).toThrow('The ID is missing.');
});

it('refuses an `opaque` that is undefined, as after a circular import', () => {
  const options = { opaque: undefined };
  expect(() => new ParseSnowflakePipe(options)).toThrow('circular import');
  expect(() => snowflakeSchema(options)).toThrow('circular import');
  expect(() => IsSnowflakeId(options)).toThrow('circular import');
});

it('refuses a bigint from a client, as a binary protocol can carry', async () => {
  const read = new ValidationPipe().transform({ id: ID }, { type: 'body', metatype: BigintDto });
  await expect(read).rejects.toThrow('Bad Request');
});
