import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { defineLayout } from '../id/layout.js';
import { layouts } from '../id/layouts.js';
import { Cursor } from './cursor.js';

it('gives the IDs that the layout composes, as bigints, text and batches', () => {
  const bits = (max: number) => fc.integer({ min: 0, max });
  const layout = fc
    .record({
      datacenterBits: bits(31),
      workerBits: bits(31),
      sequenceBits: fc.integer({ min: 1, max: 31 }),
      order: fc.constantFrom('worker-sequence' as const, 'sequence-worker' as const),
    })
    .map((spec) => ({ ...spec, used: spec.datacenterBits + spec.workerBits + spec.sequenceBits }))
    .filter(({ used }) => used < 63)
    .map(({ used, ...spec }) => defineLayout({ ...spec, timestampBits: 63 - used }));
  const share = fc.nat(1000).map((thousandths) => thousandths / 1000.001);
  const calls = fc.array(fc.constantFrom('id', 'text', 'text', 'text', 'batch'), {
    size: 'medium',
  });
  const property = fc.property(
    fc.oneof(layout, fc.constantFrom(...Object.values(layouts))),
    fc.array(fc.tuple(share, share, share, share, calls)),
    (chosen, ticks) => {
      let random = 0;
      let taken = 0;
      const cursor = new Cursor(chosen, () => random);
      for (const [time, datacenter, worker, start, kinds] of ticks) {
        const tick = Math.floor(time * (chosen.lastTick + 1));
        const datacenterId = Math.floor(datacenter * 2 ** chosen.datacenterBits);
        const workerId = Math.floor(worker * 2 ** chosen.workerBits);
        let sequence = Math.floor(start * 2 ** chosen.sequenceBits);
        random = start;
        cursor.setWorker(datacenterId, workerId);
        cursor.moveTo(tick);
        expect(cursor.left).toBe(2 ** chosen.sequenceBits - sequence);
        for (const kind of kinds.slice(0, cursor.left)) {
          const batch = [0n];
          if (kind === 'batch') cursor.fill(batch, 0);
          const id =
            kind === 'text' ? cursor.takeString() : kind === 'id' ? cursor.takeId() : batch[0];
          expect(String(id)).toBe(String(chosen.join(tick, datacenterId, workerId, sequence++)));
          taken++;
        }
      }
      expect(cursor.taken).toBe(taken);
    },
  );
  fc.assert(property, { seed: 1 });
});

it.each([3, 9, 10, 17, 18])('counts its text up through 10 to the power of %d', (power) => {
  const layout = defineLayout({ timestampBits: 51, workerBits: 0 });
  const tick = Number((10n ** BigInt(power) - 1n) >> 12n);
  const cursor = new Cursor(layout);
  for (const next of [tick, tick + 1]) {
    cursor.moveTo(next);
    const texts = Array.from({ length: 4096 }, () => cursor.takeString());
    expect(texts).toEqual(texts.map((_, sequence) => String(layout.join(next, 0, 0, sequence))));
  }
});
