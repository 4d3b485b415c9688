import { expect, it, jest } from '@jest/globals';
import { Generator } from '../../libs/snowflake/src/generator/generator.js';
import { RUNS, simulate } from './model.js';

jest.setTimeout(RUNS * 600);

it('never repeats an ID or goes backwards, and recovers once the faults stop', async () => {
  const { failure, report, ids } = await simulate({ Generator }, RUNS);
  expect({ failure, report }).toEqual({ failure: null, report: undefined });
  expect(ids).toBeGreaterThan(RUNS * 50);
});
