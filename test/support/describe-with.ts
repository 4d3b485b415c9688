import { describe } from '@jest/globals';
import { MYSQL_SERVERS, type MysqlProgram } from './mysql.js';
import { installed, type Program } from './programs.js';

/** `describe` for a suite that needs real servers: `describeWith('postgresql')('name', …)`. */
export function describeWith(...programs: Program[]) {
  return installed(...programs) ? describe : describe.skip;
}

/** Runs a suite on MySQL and on MariaDB, which differ too much for one to stand in for the other. */
export function describeEachMysql(
  name: string,
  suite: (program: MysqlProgram) => void,
  ...alsoNeeds: Program[]
) {
  for (const program of MYSQL_SERVERS) {
    describeWith(program, ...alsoNeeds)(`${name}, on ${program}`, () => suite(program));
  }
}
