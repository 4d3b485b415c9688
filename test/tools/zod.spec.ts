import { expect, it } from '@jest/globals';
import { snowflakeSchema } from 'nestjs-snowflake-id';
import { opaqueId } from 'nestjs-snowflake-id/opaque';
import { z } from 'zod';
import { ID, TEXT } from '../nest/apps.js';
import { recipe } from './recipe.js';

const { MoveItem, zodId } = await recipe('Zod');

it('refuses the schema, and coerces a rounded number, without the recipe', () => {
  expect(() => z.object({ id: snowflakeSchema as any }).parse({ id: TEXT })).toThrow('Zod schema');
  expect(z.coerce.bigint().parse(Number(TEXT))).toBe(ID - 1n);
});

it('gives the exact ID with the recipe', () => {
  expect(MoveItem.parse({ id: TEXT })).toEqual({ id: ID });
  expect(zodId(snowflakeSchema({ type: 'string' })).parse(TEXT)).toBe(TEXT);
});

it.each([
  [Number(TEXT), 'expected string'],
  [undefined, 'expected string'],
  ['', 'empty'],
  ['0x10', 'digits'],
  ['9223372036854775808', 'too large'],
])('refuses %p with the recipe', (id, cause) => {
  expect(MoveItem.safeParse({ id }).error.issues).toMatchObject([
    { path: ['id'], message: expect.stringContaining(cause) },
  ]);
});

it('reads an opaque ID with the recipe', () => {
  const opaque = opaqueId({ prefix: 'ord', secret: 's'.repeat(32) });
  const schema = zodId(snowflakeSchema({ opaque }));
  expect(schema.parse(opaque.encode(ID))).toBe(ID);
  expect(schema.safeParse(TEXT).success).toBe(false);
});
