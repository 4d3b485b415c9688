import { describe, expect, it, jest } from '@jest/globals';
import { RUNS, simulate } from './model.js';
import { generatorWith, type Safeguards } from './mutant.js';
import { SimulatedStore } from './store.js';

jest.setTimeout(RUNS * 600);

describe('finds a duplicate without the safeguard that', () => {
  async function failureWith(replaced: Safeguards, Store = SimulatedStore) {
    const subject = { Generator: await generatorWith(replaced), Store };
    return (await simulate(subject, RUNS, { shrink: false })).failure?.message;
  }

  it.each<[string, Safeguards]>([
    [
      'a new holder starts in a later tick',
      { lastSpentTick: (old, own) => Math.max(old - 1, own) },
    ],
    ['a reservation is never lowered', { raisedUntil: (_stored, wanted) => wanted }],
    ['a release keeps the time found at the claim', { releasedUntil: (_found, used) => used }],
    ['the holder is a random token', { newHolder: (host) => `${host.name}:${host.pid}` }],
    ['only the holder renews or releases', { isHeldBy: () => true }],
  ])('%s', async (_name, replaced) => {
    expect(await failureWith(replaced)).toMatch(/^Duplicate/);
  });

  it('the whole record is compared', async () => {
    class ComparesHolderOnly extends SimulatedStore {
      override versionOf(value: string) {
        return String(JSON.parse(value).holder);
      }
    }
    expect(await failureWith({}, ComparesHolderOnly)).toMatch(/^Duplicate/);
  });
});
