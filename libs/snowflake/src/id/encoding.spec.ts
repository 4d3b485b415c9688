import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { encode, parse } from './encoding.js';
import { SnowflakeError } from './error.js';
import { MAX_ID } from './to-id.js';

const TEXT = [
  'decimal',
  'base2',
  'hex',
  'base32',
  'base36',
  'base58',
  'base62',
  'base64',
  'crockford',
] as const;
const seeded = { seed: 5, numRuns: 300 };
const anyId = fc.bigInt(0n, MAX_ID);

it.each([
  [1808480519873105920n, 'base64', 'MTgwODQ4MDUxOTg3MzEwNTkyMA=='],
  [9007199254740993n, 'base32', 'eyyyyyyyyyb'],
  [9007199254740993n, 'base36', '2gosa7pa2gx'],
  [9007199254740993n, 'base58', '2dknRmrjUH'],
  [9007199254740993n, 'hex', '20000000000001'],
  [5n, 'base2', '101'],
  [0n, 'base32', 'y'],
  [0n, 'base58', '1'],
  [61n, 'base62', '0000000000z'],
  [MAX_ID, 'base62', 'AzL8n0Y58m7'],
  // A pair that tsidpy, the Python port of tsid-creator, publishes.
  [392311864492347219n, 'crockford', '0AWE5HZP3SKTK'],
  [MAX_ID, 'crockford', '7ZZZZZZZZZZZZ'],
] as const)('writes and reads %p in %s', (id, encoding, text) => {
  expect(encode(id, encoding)).toBe(text);
  expect(encode(String(id), encoding)).toBe(text);
  expect(parse(text, encoding)).toBe(id);
});

it('writes 8 big-endian bytes, and reads them from any view', () => {
  expect([...encode(258n, 'bytes')]).toEqual([0, 0, 0, 0, 0, 0, 1, 2]);
  expect(parse(Uint8Array.of(9, 0, 0, 0, 0, 0, 0, 1, 2).subarray(1), 'bytes')).toBe(258n);
});

it('reads decimal by default, and hex in either case', () => {
  expect(parse('1808480519873105920')).toBe(1808480519873105920n);
  expect(parse('fF', 'hex')).toBe(255n);
});

it('reads crockford in either case, and its look-alike letters as digits', () => {
  expect(parse('0123456789abc', 'crockford')).toBe(parse('0123456789ABC', 'crockford'));
  expect(parse('oO00000000iLl', 'crockford')).toBe(parse('0000000000111', 'crockford'));
});

it.each([...TEXT, 'bytes'] as const)('round-trips %s', (encoding) => {
  const property = fc.property(anyId, (id) => {
    expect(parse(encode(id, encoding), encoding)).toBe(id);
  });
  fc.assert(property, { ...seeded, examples: [[0n], [MAX_ID]] });
});

it('sorts base62 as the IDs', () => {
  const property = fc.property(anyId, anyId, (a, b) => {
    expect(encode(a, 'base62') < encode(b, 'base62')).toBe(a < b);
  });
  fc.assert(property, seeded);
});

it.each(TEXT)('refuses a foreign character anywhere in %s', (encoding) => {
  const foreign = fc.constantFrom(' ', '\n', '-', '_', '.', '\0', 'é', '\u212a', '😀');
  const property = fc.property(anyId, fc.nat(), foreign, (id, place, character) => {
    const text = encode(id, encoding).split('');
    text[place % text.length] = character;
    expect(() => parse(text.join(''), encoding)).toThrow(SnowflakeError);
  });
  fc.assert(property, seeded);
});

it.each([...TEXT, 'bytes'] as const)('refuses empty, overlong and mistyped %s', (encoding) => {
  expect(() => parse('', encoding)).toThrow(/empty/);
  expect(() => parse('1'.repeat(1e7), encoding)).toThrow(/too long/);
  expect(() => parse(null as any, encoding)).toThrow(SnowflakeError);
});

it.each([
  ['9223372036854775808', 'decimal', /too large/],
  ['8000000000000000', 'hex', /too large/],
  ['AzL8n0Y58m8', 'base62', /too large/],
  [btoa('9223372036854775808'), 'base64', /too large/],
  [new Uint8Array(8).fill(255), 'bytes', /too large/],
  [new Uint8Array(7), 'bytes', /8 bytes/],
  ['AzL8n0Y58m', 'base62', /exactly 11/],
  ['2dknRmrjU0', 'base58', /characters/],
  ['8000000000000', 'crockford', /too large/],
  ['1226N0640J7Q', 'crockford', /exactly 13/],
  ['01226N0640J7U', 'crockford', /characters/],
  ['MTgwOA', 'base64', /padded/],
  ['MTgwOB==', 'base64', /padded/],
  [btoa('0x10'), 'base64', /decimal digits/],
] as const)('refuses %p as %s', (input, encoding, reason) => {
  expect(() => parse(input, encoding)).toThrow(reason);
});

it('refuses an unknown encoding, and what is not an ID', () => {
  expect(() => encode(1n, 'constructor' as any)).toThrow(/no encoding "constructor"/);
  expect(() => encode(-1n, 'hex')).toThrow(/negative/);
});
