import { expect, it } from '@jest/globals';
import { isSnowflakeId, toId } from './to-id.js';

it('reads decimal text, bigints and safe integers', () => {
  expect(['0', '007', 7, 7n].map(toId)).toEqual([0n, 7n, 7n, 7n]);
  expect(toId('9223372036854775807')).toBe(2n ** 63n - 1n);
  expect(['0', '007', 7, 7n].map(isSnowflakeId)).toEqual([true, true, true, true]);
});

it.each<[unknown, RegExp]>([
  ['', /empty/],
  ['0x10', /only the digits/],
  [' 1', /only the digits/],
  ['1\n', /only the digits/],
  ['-1', /negative/],
  [-1n, /negative/],
  ['9223372036854775808', /too large/],
  ['1.80848E+18', /digits were lost/],
  ['1,80848E+18', /digits were lost/],
  [2 ** 53, /already been rounded/],
  [1.5, /whole number/],
  [null, /decimal string or a bigint/],
  [['1'], /an array is not an ID/],
  [Object.create(null), /an object is not an ID/],
])('refuses %p', (value, reason) => {
  expect(() => toId(value)).toThrow(
    expect.objectContaining({ code: 'INVALID_ID', message: expect.stringMatching(reason) }),
  );
  expect(isSnowflakeId(value)).toBe(false);
});

it('quotes little of the input, and no control character', () => {
  expect(() => toId('9'.repeat(1e7))).toThrow(/^"9{40}"\.\.\. is not an ID: it is too long/);
  expect(() => toId(1n << 10_000_000n)).toThrow(/^a huge number is not an ID/);
  expect(() => toId('\u001b[2J\u009b')).toThrow('"\\u001b[2J\\u009b" is not an ID');
});
