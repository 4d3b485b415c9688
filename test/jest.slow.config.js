import all from '../jest.config.js';

/** The suites that wait out faults of real servers, or build the last release. */
export const SLOW = [
  'test/leases/(?!own-store)',
  'test/demo/(?!orders)',
  'test/btree/(server|embedded)',
  'test/http/postgres',
  'test/migrate/mysql/(script|replication|generated)',
];

export default {
  ...all,
  rootDir: '..',
  testMatch: undefined,
  testRegex: SLOW.map((start) => `${start}.*\\.spec\\.ts$`),
};
