import { jest } from '@jest/globals';
import * as safeguards from '../../libs/snowflake/src/lease/safeguards.js';

export type Safeguards = Partial<typeof safeguards>;

/** The generator with some safeguards replaced. */
export async function generatorWith(replaced: Safeguards) {
  jest.resetModules();
  jest.unstable_mockModule('../../libs/snowflake/src/lease/safeguards.js', () => ({
    ...safeguards,
    ...replaced,
  }));
  return (await import('../../libs/snowflake/src/generator/generator.js')).Generator;
}
