import { unique } from '../columns.js';
import { type Column, newTypeOf } from './columns.js';
import type { Move } from './move.js';
import { retype } from './retype.js';
import type { Work } from './script.js';
import { paragraph } from './text.js';

export const NARROW_TYPES = ['smallint', 'integer', 'smallint[]', 'integer[]'];

export function isNarrow({ baseType }: Column): boolean {
  return !['bigint', 'bigint[]'].includes(baseType);
}

/** Makes the keys and their references `bigint`. There is no work if they all are. */
export async function widen(move: Move): Promise<Work | undefined> {
  const changed = move.moved.filter(isNarrow);
  if (changed.length === 0) return undefined;
  // An identity's sequence changes type with its column.
  const sequences = changed.flatMap((it) => (it.isIdentity ? [] : (it.sequence ?? [])));

  return retype(move, {
    changed,
    reasons: changed
      .filter((column) => !NARROW_TYPES.includes(column.baseType))
      .map(({ fullName, type }) => `${fullName} is ${type}, and only integers can be widened.`),
    clauses: (column) => [`ALTER COLUMN ${column.name} TYPE ${newTypeOf(column)}`],
    before: [],
    after: paragraph(
      'The sequences go on from where they are.',
      unique(sequences).map((sequence) => `ALTER SEQUENCE ${sequence} AS bigint`),
    ),
  });
}
