import { expect, it, jest } from '@jest/globals';
import { SnowflakeError } from './error.js';

it('is recognised by a second copy of the package', async () => {
  jest.resetModules();
  const copy = await import('./error.js');
  expect(copy.SnowflakeError).not.toBe(SnowflakeError);
  expect(new copy.SnowflakeError('CLOSED', 'Closed.')).toBeInstanceOf(SnowflakeError);
  expect(new Error('Other.')).not.toBeInstanceOf(SnowflakeError);
});

it('tells an outage from bad input', () => {
  expect(new SnowflakeError('LEASE_LAPSED', '').unavailable).toBe(true);
  expect(new SnowflakeError('INVALID_ID', '').unavailable).toBe(false);
});
