import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import * as nest from '@nestjs/common';
import { Body, Controller, Get, Param, Post, Query, ValidationPipe } from '@nestjs/common';
import { IsOptional } from 'class-validator';
import { ParseSnowflakePipe, snowflakeSchema } from 'nestjs-snowflake-id';
import { IsSnowflakeId } from 'nestjs-snowflake-id/class-validator';
import { ADAPTERS, ID, isNest12, type RunningApp, startApp, TEXT } from '../apps.js';

const seen = (id: unknown) => ({ seen: `${typeof id} ${String(id)}` });
const schemaOption = (schema: unknown): any => (isNest12 ? { schema } : ParseSnowflakePipe);

class BigintDto {
  @IsSnowflakeId() id!: bigint;
}
class StringDto {
  @IsSnowflakeId() id!: string;
}
class Filter {
  @IsOptional() @IsSnowflakeId({ each: true, type: 'bigint' }) ids?: bigint[];
}

@Controller()
class Inputs {
  @Get('param/:id') param(@Param('id', ParseSnowflakePipe) id: bigint) {
    return seen(id);
  }
  @Get('optional') optional(@Query('id', new ParseSnowflakePipe({ optional: true })) id?: bigint) {
    return seen(id);
  }
  @Get('number/:id') number(@Param('id', ParseSnowflakePipe) id: number) {
    return seen(id);
  }
  @Get('indexed/:id') indexed(@Param('id', ParseSnowflakePipe) id: StringDto['id']) {
    return seen(id);
  }
  @Get('union') union(
    @Query('id', new ParseSnowflakePipe({ optional: true, type: 'bigint' })) id: bigint | undefined,
  ) {
    return seen(id);
  }
  @Get('filter') filter(@Query() { ids }: Filter) {
    return ids?.map(seen) ?? [];
  }
  @Post('pipe') pipe(@Body('id', ParseSnowflakePipe) id: bigint) {
    return seen(id);
  }
  @Post('pipe-string') pipeString(@Body('id', ParseSnowflakePipe) id: string) {
    return seen(id);
  }
  @Post('pipe-option') option(@Body('id', new ParseSnowflakePipe({ type: 'string' })) id: unknown) {
    return seen(id);
  }
  @Post('schema') schema(@Body('id', schemaOption(snowflakeSchema)) id: bigint) {
    return seen(id);
  }
  @Post('schema-string')
  schemaString(@Body('id', schemaOption(snowflakeSchema({ type: 'string' }))) id: string) {
    return seen(id);
  }
  @Post('dto') dto(@Body() { id }: BigintDto) {
    return seen(id);
  }
  @Post('dto-string') dtoString(@Body() { id }: StringDto) {
    return seen(id);
  }
}

/** The ValidationPipe of Nest 10 and 11 fails on a `bigint` parameter that is missing or an object. */
const validatesBigints = await new ValidationPipe()
  .transform(undefined, { type: 'query', metatype: BigInt as any })
  .then(
    () => true,
    () => false,
  );

const WAYS = [
  ['pipe', 'bigint'],
  ['pipe-string', 'string'],
  ['pipe-option', 'string'],
  ['schema', 'bigint'],
  ['schema-string', 'string'],
  ['dto', 'bigint'],
  ['dto-string', 'string'],
];
const ACCEPTED = [
  [`"${TEXT}"`, TEXT],
  ['"0"', '0'],
  ['"007"', '7'],
  ['"9223372036854775807"', '9223372036854775807'],
  ['9007199254740991', '9007199254740991'],
];
const REFUSED = [
  ['""', 'empty'],
  ['"0x10"', 'digits'],
  ['"1.0"', 'digits'],
  ['"-1"', 'negative'],
  ['"9223372036854775808"', 'too large'],
  [`"${'9'.repeat(50_000)}"`, 'too long'],
  [TEXT, 'rounded'],
  ['1.5', 'whole number'],
  ['true', 'decimal string'],
  ['null', 'decimal string'],
  ['["1"]', 'decimal string'],
  ['{"a":1}', 'decimal string'],
];

describe.each(
  ADAPTERS.flatMap((adapter) => [false, true].map((implicit) => ({ adapter, implicit }))),
)('IDs in on $adapter (implicit conversion: $implicit)', ({ adapter, implicit }) => {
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
  const read = async (path: string) => JSON.parse((await server.get(path)).text);

  it.each(WAYS)('%s gives a %s, and 400 with the cause to anything else', async (way, type) => {
    for (const [json, id] of ACCEPTED) {
      const { text } = await server.post(`/${way}`, `{"id":${json}}`);
      expect(text).toBe(`{"seen":"${type} ${id}"}`);
    }
    const failsEarly = !validatesBigints && ['pipe', 'schema'].includes(way);
    for (const [json, cause] of REFUSED) {
      const { status, text } = await server.post(`/${way}`, `{"id":${json}}`);
      if (failsEarly && typeof JSON.parse(json) === 'object')
        expect(status).toBeGreaterThanOrEqual(400);
      else expect({ status, text }).toEqual({ status: 400, text: expect.stringContaining(cause) });
      expect(text.length).toBeLessThan(400);
    }
    expect((await server.post(`/${way}`, '{}')).status).toBe(failsEarly ? 500 : 400);
  });

  it('reads path and query parameters', async () => {
    expect(await read(`/param/${TEXT}`)).toEqual(seen(ID));
    expect(await read('/param/x')).toMatchObject({
      statusCode: 400,
      code: 'INVALID_ID',
      message: expect.stringMatching(/^id: /),
    });
    expect(await read(`/optional?id=${TEXT}`)).toEqual(seen(ID));
    expect(await read('/optional')).toMatchObject(
      validatesBigints ? seen(undefined) : { statusCode: 500 },
    );
    expect(await read(`/union?id=${TEXT}`)).toEqual(seen(ID));
    expect(await read('/union')).toEqual(seen(undefined));
    expect((await server.get('/optional?id=')).status).toBe(400);
    expect((await server.get('/union?id=1&id=2')).status).toBe(400);
  });

  it('refuses a parameter whose type cannot be read', async () => {
    expect((await server.get(`/indexed/${TEXT}`)).status).toBe(500);
  });

  it('reads lists', async () => {
    expect(await read('/filter')).toEqual([]);
    expect(await read(`/filter?ids=${TEXT}`)).toEqual([seen(ID)]);
    expect(await read(`/filter?ids=${TEXT}&ids=2`)).toEqual([seen(ID), seen(2n)]);
    expect((await server.get('/filter?ids=1&ids=x')).status).toBe(400);
  });

  it('refuses a parameter that ValidationPipe turns into a number', async () => {
    expect((await server.get('/number/0x10')).status).toBe(500);
  });
});

it('refuses an unknown type, and a DTO property declared as a number', () => {
  expect(() => new ParseSnowflakePipe({ type: 'number' as any })).toThrow("'bigint' or 'string'");
  expect(() => {
    class Rounding {
      @IsSnowflakeId() id!: number;
    }
    return Rounding;
  }).toThrow('Declare it as a string or a bigint');
});

it('names the `type` option where the declared type cannot be read', () => {
  const pipe = new ParseSnowflakePipe();
  const advice = /type of id cannot be read.*`type` option/;
  expect(() => pipe.transform(TEXT, { type: 'param', data: 'id', metatype: Object })).toThrow(
    advice,
  );
  expect(() => pipe.transform(TEXT, { type: 'param', data: 'id' })).toThrow(advice);
  expect(() => {
    class Indexed {
      @IsSnowflakeId() id!: StringDto['id'];
    }
    return Indexed;
  }).toThrow(advice);
  expect(() => {
    class List {
      @IsSnowflakeId({ each: true }) id!: string[];
    }
    return List;
  }).toThrow(advice);
});

it('is a Standard Schema, called or not', () => {
  expect(snowflakeSchema['~standard'].validate(TEXT)).toEqual({ value: ID });
  expect(snowflakeSchema()['~standard'].validate('')).toEqual({
    issues: [{ message: expect.stringContaining('empty') }],
  });
});
