import { expect, it } from '@jest/globals';
import { Body, Controller, Get, Param, Post, Query } from '@nestjs/common';
import { ApiProperty, DocumentBuilder, SwaggerModule } from '@nestjs/swagger';
import { ParseSnowflakePipe, snowflakeSchema } from 'nestjs-snowflake-id';
import {
  ApiSnowflakeParam,
  ApiSnowflakeProperty,
  ApiSnowflakeQuery,
  withStringIds,
} from 'nestjs-snowflake-id/swagger';
import { isNest12, startApp } from './apps.js';
import { ORDER, Unset, USER } from './opaque-ids.js';

class Order {
  @ApiSnowflakeProperty({ description: 'The key' }) id!: bigint;
  @ApiSnowflakeProperty({ required: false, nullable: true }) parentId?: bigint;
  @ApiSnowflakeProperty({ isArray: true }) itemIds!: bigint[];
}

const bySchema: any = isNest12 ? { schema: snowflakeSchema } : ParseSnowflakePipe;

@Controller()
class Orders {
  @Post(':id')
  @ApiSnowflakeParam()
  @ApiSnowflakeQuery('after', { required: false })
  replace(@Param('id') _id: bigint, @Query('after') _after: bigint, @Body() _order: Order) {}
  @Get(':id') one(@Param('id', bySchema) _id: bigint) {}
}

it('describes IDs as strings of digits', async () => {
  await using server = await startApp('express', { controllers: [Orders] });
  const document: any = SwaggerModule.createDocument(server.app, new DocumentBuilder().build());
  const digits = { type: 'string', pattern: '^[0-9]{1,19}$' };
  const id = { ...digits, example: '1808480519873105920' };

  expect(document.components.schemas.Order).toEqual({
    type: 'object',
    properties: {
      id: { ...id, description: 'The key' },
      parentId: { ...id, nullable: true },
      itemIds: { type: 'array', items: id },
    },
    required: ['id', 'itemIds'],
  });
  const { post, get } = document.paths['/{id}'];
  expect(post.parameters).toEqual([
    { name: 'id', in: 'path', required: true, schema: id },
    { name: 'after', in: 'query', required: false, schema: digits },
  ]);
  if (isNest12) expect(get.parameters[0].schema).toEqual(digits);
});

it('makes a string of every int64 in a copy of the document, and changes nothing else', async () => {
  class Row {
    @ApiProperty({ description: 'The key', example: 12, minimum: 1 }) id!: bigint;
    @ApiProperty({ type: BigInt, nullable: true, default: 0n }) parentId!: bigint | null;
    @ApiProperty({ type: 'integer', format: 'int32', example: 3 }) count!: number;
    @ApiProperty({ example: { format: 'int64' } }) format!: string;
    @ApiSnowflakeProperty() described!: bigint;
  }
  @Controller()
  class Rows {
    @Post(':id') replace(@Param('id') _id: bigint, @Body() _row: Row) {}
  }
  await using server = await startApp('express', { controllers: [Rows] });
  const original: any = SwaggerModule.createDocument(server.app, new DocumentBuilder().build());
  original.components.schemas.In31 = {
    type: ['integer', 'null'],
    format: 'int64',
    enum: [1, null],
  };
  const document: any = withStringIds(original);
  const digits = { type: 'string', pattern: '^-?[0-9]{1,19}$' };
  const { properties } = original.components.schemas.Row;

  expect(document.components.schemas.Row.properties).toEqual({
    ...properties,
    id: { ...digits, description: 'The key', example: '12' },
    parentId: { ...digits, nullable: true, default: '0' },
  });
  expect(document.components.schemas.In31).toEqual({
    ...digits,
    type: ['string', 'null'],
    enum: ['1', null],
  });
  // Older versions of @nestjs/swagger leave a bigint parameter out.
  if (isNest12) expect(document.paths['/{id}'].post.parameters[0].schema).toEqual(digits);
  expect(properties.id.type).toBe('integer');
});

it('describes opaque IDs, with no need of their secret', async () => {
  const opaque = Unset;
  class Hidden {
    @ApiSnowflakeProperty({ opaque }) id!: bigint;
    @ApiSnowflakeProperty({ opaque, isArray: true }) ids!: bigint[];
  }
  const schema: any = isNest12 ? { schema: snowflakeSchema({ opaque }) } : ParseSnowflakePipe;
  @Controller()
  class Routes {
    @Post(':id')
    @ApiSnowflakeParam('id', { opaque })
    @ApiSnowflakeQuery('after', { opaque })
    replace(@Param('id') _id: bigint, @Query('after') _after: bigint, @Body() _body: Hidden) {}
    @Get(':id') one(@Param('id', schema) _id: bigint) {}
  }
  await using server = await startApp('express', { controllers: [Routes] });
  const document: any = SwaggerModule.createDocument(server.app, new DocumentBuilder().build());
  const form = { type: 'string', pattern: '^ord_[0-7][0-9a-hjkmnp-tv-z]{25}$' };
  const id = { ...form, example: expect.stringMatching(form.pattern) };

  expect([ORDER, USER].map((text) => new RegExp(form.pattern).test(text))).toEqual([true, false]);
  expect(document.components.schemas.Hidden.properties).toEqual({
    id,
    ids: { type: 'array', items: id },
  });
  const { post, get } = document.paths['/{id}'];
  expect(post.parameters).toEqual([
    { name: 'id', in: 'path', required: true, schema: id },
    { name: 'after', in: 'query', required: true, schema: form },
  ]);
  if (isNest12) expect(get.parameters[0].schema).toEqual(form);
});
