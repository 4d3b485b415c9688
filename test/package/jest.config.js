import all from '../../jest.config.js';

// These tests install from the registry and take minutes, so `npm test` leaves them out.
export default {
  ...all,
  rootDir: '../..',
  testMatch: ['<rootDir>/test/package/*.spec.ts'],
  testPathIgnorePatterns: [],
  testTimeout: 600_000,
};
