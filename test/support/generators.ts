import { afterEach } from '@jest/globals';
import type { SnowflakeOptions } from 'nestjs-snowflake-id/core';
import { Generator } from '../../libs/snowflake/src/generator/generator.js';

/** Starts generators that list their events, and closes them after each test. */
export function useGenerators() {
  const started: Generator[] = [];
  afterEach(() => Promise.all(started.splice(0).map((ids) => ids.close())));

  return async (options: SnowflakeOptions) => {
    const ids = Object.assign(new Generator(options), { events: [] as string[] });
    ids.on('*', ({ name }) => name !== 'leaseAcquired' && ids.events.push(name));
    started.push(ids);
    await ids.start();
    return ids;
  };
}
