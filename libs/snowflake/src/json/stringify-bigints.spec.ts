import { expect, it, jest } from '@jest/globals';
import fc from 'fast-check';
import { stringifyBigints } from './stringify-bigints.js';

const reference = (value: unknown) =>
  JSON.stringify(value, (_, field) => (typeof field === 'bigint' ? String(field) : field));
const write = (value: unknown) => JSON.stringify(stringifyBigints(value));

it('writes what a replacer would, and changes nothing', () => {
  const anything = fc.anything({
    withBigInt: true,
    withDate: true,
    withMap: true,
    withSet: true,
    withNullPrototype: true,
    withSparseArray: true,
    withTypedArray: true,
  });
  const typed = (value: unknown) =>
    JSON.stringify(value, (_, field) => (typeof field === 'bigint' ? `${field}n` : field));
  fc.assert(
    fc.property(anything, (value) => {
      const before = typed(value);
      expect(write(value)).toBe(reference(value));
      expect(typed(value)).toBe(before);
    }),
    { seed: 1, numRuns: 2000 },
  );
});

class Itself {
  id = 1n;
  toJSON() {
    return this;
  }
}
const shared = { id: 1n };
const nest = (depth: number, core: unknown): unknown => (depth ? [nest(depth - 1, core)] : core);

// prettier-ignore
it.each<[string, unknown]>([
  ['a toJSON that returns its object', new Itself()],
  ['a toJSON that spreads itself', { id: 1n, pin: 2, toJSON() { return { ...this, pin: undefined }; } }],
  ['a toJSON that reads its key', { a: [{ toJSON: (key: string) => [key, typeof key, 1n] }] }],
  ['a toJSON that hides a bigint', { id: 1n, toJSON: () => 'hidden' }],
  ['a toJSON whose copy of itself must not be called', { n: 1n, toJSON() { return { ...this, n: this.n + 1n }; } }],
  ['a toJSON that gives no bigint', [{ toJSON: () => [1] }, { toJSON: () => ({ a: 1 }) }, { toJSON: () => null }]],
  ['a toJSON that gives fields with special names', { toJSON: () => ({ toJSON: 1n, constructor: 'Ada' }) }],
  ['a field named toJSON', { id: 1n, toJSON: 2n }],
  ['a field named __proto__', Object.fromEntries([['__proto__', { id: 1n }]])],
  ['inherited fields', Object.assign(Object.create({ secret: 1n }), { id: 2n })],
  ['fields that are not enumerable', Object.defineProperty({ id: 1n }, 'secret', { value: 2n })],
  ['a getter', { get id() { return 1n; } }],
  ['a deep value that shares an object', nest(500, [shared, shared])],
])('agrees with a replacer on %s', (_, value) => {
  expect(write(value)).toBe(reference(value));
});

it('copies only what holds a bigint', () => {
  const plain = { at: new Date(), list: [1, { a: 'b' }] };
  expect(stringifyBigints(plain)).toBe(plain);
  expect((stringifyBigints({ id: 1n, plain }) as any).plain).toBe(plain);
});

it('keeps the class of what it copies', () => {
  class Order {
    id = 1n;
  }
  const [copy] = stringifyBigints([new Order()]) as unknown[];
  expect(copy).toBeInstanceOf(Order);
  expect(copy).toEqual({ id: '1' });
});

it('names the class of what toJSON gave, for a serializer that runs later', () => {
  expect((stringifyBigints(new Itself()) as object).constructor).toBe(Itself);
});

it('leaves binary data alone, and does not read it', () => {
  const words = new BigInt64Array(1);
  const binary = [words, { toJSON: () => words }];
  expect(stringifyBigints(binary)).toBe(binary);
});

it('passes on what a toJSON throws, and does not call it again', () => {
  const toJSON = jest.fn().mockImplementationOnce(() => {
    throw new Error('Not loaded');
  });
  expect(() => stringifyBigints({ toJSON })).toThrow('Not loaded');
  expect(toJSON).toHaveBeenCalledTimes(1);
});

it('takes 1,000 levels, and refuses more with a typed error', () => {
  expect(write(nest(1000, 1n))).toBe(reference(nest(1000, 1n)));
  for (const depth of [1001, 2000]) {
    expect(() => write(nest(depth, 1n))).toThrow(
      expect.objectContaining({
        code: 'INVALID_ARGUMENT',
        message: expect.stringContaining('1000 levels'),
      }),
    );
  }
});

it('names the property of a circular value', () => {
  const order: any = { id: 1n };
  order.parent = order;
  expect(() => stringifyBigints(order)).toThrow('circular at "parent"');
});
