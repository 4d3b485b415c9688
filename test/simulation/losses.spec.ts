import { describe, expect, it, jest } from '@jest/globals';
import { Generator } from '../../libs/snowflake/src/generator/generator.js';
import type { StoreWrite } from '../../libs/snowflake/src/lease/store.js';
import { LOSSES, simulateLoss } from './losses.js';
import { RUNS as MODEL_RUNS } from './model.js';
import { generatorWith, type Safeguards } from './mutant.js';
import { SimulatedStore } from './store.js';

const RUNS = MODEL_RUNS / 20;
jest.setTimeout(RUNS * 3000);

it.each(Object.keys(LOSSES))('repeats no ID and delays no start when %s', async (name) => {
  const { failure, ids } = await simulateLoss({ Generator }, name, RUNS);
  expect(failure).toBeUndefined();
  expect(ids).toBeGreaterThan(RUNS * 100);
});

describe('finds a duplicate without the safeguard that', () => {
  it.each<[string, Safeguards, string]>([
    [
      'the two sets of spares take turns',
      { nextSpares: () => 1 },
      'the store restarts just before a failover',
    ],
    ['a new mark opens spares', { sparesCloseAt: () => 0 }, 'a replica that lags is promoted'],
    [
      'spares stay open for the longest lease',
      { sparesCloseAt: ({ since }) => since + 120_000 },
      'an old backup is restored, and processes start minutes later',
    ],
    [
      'holders leave the spares',
      { mustLeave: () => false },
      'the store restarts between a backup and its restore',
    ],
    ['expired records are reused', { isAbandoned: () => false }, 'a replica that lags is promoted'],
    [
      'a record is reused only after a minute',
      { isAbandoned: ({ reservedUntil }, now) => reservedUntil < now },
      'holders with slow clocks are cut off until a failover',
    ],
    [
      'a holder whose time ran out claims afresh',
      { mayRenew: () => true },
      'holders sleep through a failover that forgets their successors',
    ],
    [
      'a lazy holder whose time ran out claims afresh',
      { mayRenew: () => true },
      'lazy holders sleep through a failover that forgets their successors',
    ],
  ])('%s', async (_name, replaced, loss) => {
    const { failure } = await simulateLoss(
      { Generator: await generatorWith(replaced) },
      loss,
      RUNS,
    );
    expect(failure).toMatch(/^Duplicate/);
  });

  it('a write needs the mark that was read', async () => {
    class IgnoresMark extends SimulatedStore {
      override accepts(write: StoreWrite) {
        return super.accepts({ ...write, mark: this.mark });
      }
    }
    const loss = 'claims are on their way during a failover';
    const { failure } = await simulateLoss({ Generator, Store: IgnoresMark }, loss, RUNS);
    expect(failure).toMatch(/^Duplicate/);
  });
});
