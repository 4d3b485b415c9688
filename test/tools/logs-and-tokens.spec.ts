import { describe, expect, it } from '@jest/globals';
import { JwtService } from '@nestjs/jwt';
import jsonwebtoken from 'jsonwebtoken';
import { pino } from 'pino';
import { ID, TEXT } from '../nest/apps.js';
import { recipe } from './recipe.js';

const { pinoOptions } = await recipe('pino');
const { tokenFor, userIdOf } = await recipe('JSON Web Tokens');

describe('pino', () => {
  function logged(options: object, fields: object, bindings = {}) {
    let line = '';
    const logger = pino(options, { write: (text) => (line = text) });
    logger.child(bindings).info(fields);
    return JSON.parse(line);
  }

  it('writes a number that its reader rounds, without the recipe', () => {
    const { id, text } = logged({}, { id: ID, text: TEXT });
    expect({ id: BigInt(id), text }).toEqual({ id: ID - 1n, text: TEXT });
  });

  it("writes strings with the recipe, in a child's fields, errors and circular objects too", () => {
    const order: any = { id: ID, itemIds: [ID, ID] };
    order.self = order;
    const err = Object.assign(new Error('Not paid'), { orderId: ID });
    expect(logged(pinoOptions, { order, err, id: ID }, { userId: ID })).toMatchObject({
      userId: TEXT,
      order: { id: TEXT, itemIds: [TEXT, TEXT] },
      err: { orderId: TEXT },
      id: TEXT,
    });
  });

  it('leaves text and other numbers as they are', () => {
    const texts = [TEXT, `{"id":${TEXT}}`, '\\', `,${TEXT},`, 'long"'.repeat(100_000)];
    const fields = { texts, ratio: 0.12345678901234568, at: 1720010330538 };
    expect(logged(pinoOptions, { ...fields, serial: 42n })).toMatchObject({
      ...fields,
      serial: 42,
    });
  });
});

describe('tokens', () => {
  const secret = 'for this test';
  const jwt = new JwtService({ secret });

  it('cannot hold a bigint, without the recipe', () => {
    expect(() => jwt.sign({ sub: ID })).toThrow('serialize a BigInt');
    expect(() => jsonwebtoken.sign({ sub: ID }, secret)).toThrow('serialize a BigInt');
  });

  it('give the exact ID back with the recipe', () => {
    expect(userIdOf(jwt, tokenFor(jwt, ID))).toBe(ID);
    expect(jsonwebtoken.verify(tokenFor(jwt, ID), secret).sub).toBe(TEXT);
    expect(userIdOf(jwt, jsonwebtoken.sign({ sub: String(ID) }, secret))).toBe(ID);
  });
});
