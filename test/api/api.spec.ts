// After a change that is meant: UPDATE_API=1 npm run jest -- test/api
import { readFileSync, writeFileSync } from 'node:fs';
import { expect, it } from '@jest/globals';
import { MANUAL, textOf } from '../docs/pages.js';
import { membersOf, readApi, reportOf } from './report.js';

const REPORT = 'test/api/api.txt';
/** Methods that Nest's own types prescribe. */
const OF_NEST = ['intercept', 'transform', 'overrideProvider'];
const api = readApi();
const words = new Set(['README.md', ...MANUAL].flatMap((page) => textOf(page).match(/\w+/g)));

it('publishes the types of the checked-in report', () => {
  if (process.env.UPDATE_API) writeFileSync(REPORT, reportOf(api));
  expect(reportOf(api)).toBe(readFileSync(REPORT, 'utf8'));
});

it('exports only values that the manual names', () => {
  expect(api.exported.flatMap(({ values }) => values).filter((it) => !words.has(it))).toEqual([]);
});

it('shows only members that the manual names', () => {
  const unnamed = membersOf(api).filter(({ name }) => !words.has(name) && !OF_NEST.includes(name));
  expect(unnamed.map(({ owner, name }) => `${owner}.${name}`)).toEqual([]);
});
