import { byTable } from '../columns.js';
import { refuse } from '../refusals.js';
import { obstaclesTo } from './obstacles.js';
import { missingRights } from './rights.js';
import { alter, attributesOf, isPending, modify, retype } from './retype.js';
import type { Column, Move } from './schema.js';
import type { Work } from './script.js';

export function isInteger({ baseType }: Column): boolean {
  return /^(tiny|small|medium|big)?int$/.test(baseType);
}

export function isNarrow({ baseType }: Column): boolean {
  return baseType !== 'bigint';
}

/** Makes the keys and their references `bigint`. There is no work if they all are. */
export async function widen(move: Move): Promise<Work | undefined> {
  const changed = move.moved.filter(isNarrow);
  if (changed.length === 0) return undefined;
  refuse([
    ...changed
      .filter((column) => !isInteger(column))
      .map(({ fullName, type }) => `${fullName} is ${type}, and only integers can be widened.`),
    ...(await obstaclesTo(move, changed)),
    ...(await missingRights(move.query)),
  ]);
  const groups = [...byTable(changed)].map(([table, columns]) => {
    const clauses = columns.map((column) => modify(column, attributesOf(move, column)));
    return alter(table, clauses, isPending(columns[0]));
  });
  return retype(move, changed, [{ title: 'Widen the columns.', groups }]);
}
