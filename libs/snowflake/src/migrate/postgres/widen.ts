import { listed } from '../text.js';
import { type Column, columnAddresses, newTypeOf, type Move } from './columns.js';
import { retype } from './retype.js';
import type { Work } from './script.js';
import { paragraph } from './text.js';

export const NARROW_TYPES = ['smallint', 'integer', 'smallint[]', 'integer[]'];

export function isNarrow({ baseType }: Column): boolean {
  return !['bigint', 'bigint[]'].includes(baseType);
}

/** The narrow sequences among those that the columns in $1 and $2 own, and those named in $3. */
const NARROW_SEQUENCES = `
SELECT seqrelid::regclass::text AS name, seqmax IN (32767, 2147483647) AS "endsWithType"
FROM pg_sequence WHERE (seqtypid <> 'bigint'::regtype OR seqmax IN (32767, 2147483647))
  AND (seqrelid = ANY ($3::text[]::regclass[]) OR seqrelid IN (
    SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND refclassid = classid
      AND (refobjid, refobjsubid) IN (SELECT * FROM unnest($1::oid[], $2::integer[]))))
ORDER BY name`;

/** Makes the keys, their references and their sequences `bigint`. There is no work if they are. */
export async function widen(move: Move): Promise<Work | undefined> {
  const { query, keys, moved } = move;
  const changed = moved.filter(isNarrow);
  const sequences = await query<{ name: string; endsWithType: boolean }>(NARROW_SEQUENCES, [
    ...columnAddresses(moved),
    moved.flatMap((column) => column.sequence ?? []),
  ]);
  const notes = listed(
    'These sequences become bigint:',
    sequences.map(({ name }) => name),
  );
  const widenSequences = paragraph(
    'The sequences go on from where they are.',
    sequences.map(
      (it) => `ALTER SEQUENCE ${it.name} AS bigint${it.endsWithType ? ' NO MAXVALUE' : ''}`,
    ),
  );
  if (changed.length === 0) {
    if (sequences.length === 0) return undefined;
    const tables = keys.map((key) => key.table);
    return { notes, warnings: [], tables, viewLocks: [], rewritten: [], body: widenSequences };
  }

  const work = await retype(move, {
    changed,
    reasons: changed
      .filter((column) => !NARROW_TYPES.includes(column.baseType))
      .map(({ fullName, type }) => `${fullName} is ${type}, and only integers can be widened.`),
    clauses: (column) => [`ALTER COLUMN ${column.name} TYPE ${newTypeOf(column)}`],
    before: [],
    after: widenSequences,
  });
  return { ...work, notes: [...work.notes, ...notes] };
}
