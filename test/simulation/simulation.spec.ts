import { describe, expect, it, jest } from '@jest/globals';
import { Generator } from '../../libs/snowflake/src/generator/generator.js';
import { simulate } from './model.js';
import { generatorWith, type Safeguards } from './mutant.js';
import { SimulatedStore } from './store.js';

const RUNS = Number(process.env.SIMULATION_RUNS ?? 500);
jest.setTimeout(RUNS * 600);

it('never repeats an ID or goes backwards, and recovers once the faults stop', async () => {
  const { failure, report, ids } = await simulate({ Generator }, RUNS);
  expect({ failure, report }).toEqual({ failure: null, report: undefined });
  expect(ids).toBeGreaterThan(RUNS * 50);
});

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
