import { beforeAll, describe, expect, it } from '@jest/globals';
import { describeWith } from '../support/describe-with.js';
import { hasPlpgsqlCheck, useServer } from './database.js';
import { type Outcome, outcomesOf } from './rule.js';
import { BREAKING, LASTING, placed } from './stored-code.js';

const KEYS = { counter: 'serial', uuid: 'uuid DEFAULT gen_random_uuid()' };
const CHECKER = 'CREATE EXTENSION plpgsql_check;';

describeWith('postgresql')('code that is stored in the database', () => {
  const { only: database } = useServer();

  for (const extension of ['', CHECKER]) {
    const suite = extension && !hasPlpgsqlCheck() ? describe.skip : describe;
    const how = `${extension ? 'with' : 'without'} plpgsql_check`;

    suite.each(['counter', 'uuid'] as const)(`around a %s key, ${how}`, (kind) => {
      const outcomes = new Map<string, Outcome>();
      beforeAll(async () => {
        const pieces = [...BREAKING[kind], ...LASTING[kind]].map((piece, at) =>
          placed(piece, `piece${at}`, 'orders', kind),
        );
        const url = await database(`${extension}
          CREATE TABLE orders (id ${KEYS[kind]} PRIMARY KEY, n int); INSERT INTO orders (n) VALUES (50);
          ${pieces.map(({ sql }) => sql).join(';\n')}`);
        const insert = 'INSERT INTO orders (n) VALUES (99)';
        const found = await outcomesOf(url, { kind, tables: ['orders'], pieces, insert });
        for (const [{ title }, outcome] of found) outcomes.set(title, outcome);
      }, 120_000);

      it.each(BREAKING[kind])('is named before it breaks: $title', ({ title }) => {
        expect(outcomes.get(title)).toMatch(/^(refused|stopped|warned)$/);
      });

      it.each(LASTING[kind])('goes on working, and is not listed: $title', ({ title }) => {
        expect(outcomes.get(title)).toBe('works');
      });
    });
  }
});
