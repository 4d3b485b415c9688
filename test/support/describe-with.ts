import { describe } from '@jest/globals';
import { installed, type Program } from './programs.js';

/** `describe` for a suite that needs real servers: `describeWith('postgresql')('name', …)`. */
export function describeWith(...programs: Program[]) {
  return installed(...programs) ? describe : describe.skip;
}
