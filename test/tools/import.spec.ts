import { expect, it } from '@jest/globals';
import { layouts } from 'nestjs-snowflake-id/id';
import { recipe } from './recipe.js';

const { idsForImport } = await recipe('IDs for old rows', 'layouts.md');
const DAY = new Date('2015-03-01');

it('gives old rows distinct IDs of their own time, in whatever order they come', () => {
  const times = [DAY, new Date('2012-01-01'), DAY, new Date('2019-01-01'), DAY];
  const ids: bigint[] = idsForImport(times, 5);
  expect(new Set(ids).size).toBe(times.length);
  expect(ids.map((id) => layouts.twitter.decode(id))).toMatchObject(
    times.map((time) => ({ timestamp: time.getTime(), workerId: 5 })),
  );
});

it('throws rather than repeat an ID, or make one before the epoch', () => {
  expect(new Set(idsForImport(Array(4096).fill(DAY), 0)).size).toBe(4096);
  expect(() => idsForImport(Array(4097).fill(DAY), 0)).toThrow('sequence must be');
  expect(() => idsForImport([new Date('2009-01-01')], 0)).toThrow('another epoch');
});
