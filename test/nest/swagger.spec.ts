import { expect, it } from '@jest/globals';
import { Body, Controller, Get, Param, Post, Query } from '@nestjs/common';
import { DocumentBuilder, SwaggerModule } from '@nestjs/swagger';
import { ParseSnowflakePipe, snowflakeSchema } from 'nestjs-snowflake-id';
import {
  ApiSnowflakeParam,
  ApiSnowflakeProperty,
  ApiSnowflakeQuery,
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
