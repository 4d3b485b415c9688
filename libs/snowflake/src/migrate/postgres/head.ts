// The comment at the top of a script: what a reviewer needs to know before running it.
import { listed } from '../text.js';
import type { Move } from './columns.js';
import type { Work } from './script.js';

/** The tables in $1 with their partitions and children, which a lock takes too. */
const SIZES = `
WITH RECURSIVE locked (oid) AS (
  SELECT unnest($1::text[])::regclass::oid
  UNION SELECT inhrelid FROM locked JOIN pg_inherits ON inhparent = oid)
SELECT oid, oid::regclass::text AS name, pg_size_pretty(pg_total_relation_size(oid)) AS size
FROM locked ORDER BY name`;

export async function head({ query }: Move, work: Work): Promise<string[]> {
  const locked = await query<{ oid: number; name: string; size: string }>(SIZES, [work.tables]);
  const rewritten = new Set(work.rewritten);
  return [
    'This script does all of its work or none.',
    '',
    ...listed(
      'These tables cannot be read or written until the transaction ends:',
      locked.map(
        ({ oid, name, size }) => `${name}: ${size}, ${rewritten.has(oid) ? '' : 'not '}rewritten`,
      ),
    ),
    ...work.notes,
  ];
}
