import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { layouts } from '../id/layouts.js';
import { Cursor } from './cursor.js';

it('spells each ID as toString does, across carries, new digits, ticks and mixed calls', () => {
  const nearPowerOfTen = fc
    .tuple(fc.bigInt(2n, 18n), fc.bigInt(0n, 40n))
    .map(([power, below]) => 10n ** power - below);
  const first = fc.oneof(nearPowerOfTen, fc.bigInt(0n, 2n ** 62n));
  const calls = fc.array(fc.nat(9), { maxLength: 100, size: 'max' });
  const layout = fc.constantFrom(
    [layouts.twitter, 1n] as const,
    [layouts.sonyflake, 65536n] as const,
  );
  const property = fc.property(
    layout,
    fc.array(fc.tuple(first, calls)),
    ([chosen, step], ticks) => {
      const cursor = new Cursor(chosen);
      for (const [firstId, kinds] of ticks) {
        cursor.moveTo(firstId, 100);
        const taken = kinds.map((kind) => (kind ? cursor.takeString() : String(cursor.takeId())));
        expect(taken).toEqual(kinds.map((_, at) => String(firstId + BigInt(at) * step)));
      }
    },
  );
  fc.assert(property, { seed: 1 });
});
