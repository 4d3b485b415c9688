// The comment at the top of a script: what a reviewer needs to know before running it.
import { unique } from '../columns.js';
import type { Step } from '../request.js';
import { listed } from '../text.js';
import type { Move } from './move.js';
import type { Work } from './script.js';

/** The tables in $1 with their partitions and children, which a lock takes too. */
const SIZES = `
WITH RECURSIVE locked (oid) AS (
  SELECT unnest($1::text[])::regclass::oid
  UNION SELECT inhrelid FROM locked JOIN pg_inherits ON inhparent = oid)
SELECT oid, oid::regclass::text AS name, pg_size_pretty(pg_total_relation_size(oid)) AS size
FROM locked ORDER BY name`;

const PUBLICATIONS = `
SELECT DISTINCT quote_ident(pubname) AS name FROM pg_publication_tables
WHERE format('%I.%I', schemaname, tablename) = ANY ($1) ORDER BY name`;

/** Postgres does not track what a function's body uses, so this goes by its text. */
const FUNCTIONS = `
SELECT p.oid::regprocedure::text AS name FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace
WHERE nspname !~ '^(pg_|information_schema$|snowflake_id$)'
  AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = (p.tableoid, p.oid, 'e'))
  AND (p.oid IN (SELECT tgfoid FROM pg_trigger WHERE tgrelid = ANY ($1))
    OR EXISTS (SELECT FROM unnest($2::text[]) AS name WHERE strpos(lower(prosrc), lower(name)) > 0))
ORDER BY name`;

const SUBSCRIBERS_NEED: Record<Step, string> = {
  widen: 'Run widen on each subscriber first. The publications that have these tables:',
  switch: 'A subscriber that was not widened stops at the first new ID. The publications:',
  rekey:
    'The new IDs are not replicated. Each subscriber must be given the new columns and copy ' +
    'these tables again, or it stops at the next write. The publications:',
};

export async function head(move: Move, work: Work): Promise<string[]> {
  const { query, request, moved } = move;
  const locked = await query<{ oid: number; name: string; size: string }>(SIZES, [work.tables]);
  const names = async (text: string, values: unknown[]): Promise<string[]> =>
    (await query<{ name: string }>(text, values)).map(({ name }) => name);
  const rewritten = new Set(work.rewritten);
  return [
    'This is one statement: it does all of its work or none.',
    '',
    ...listed(
      'These tables cannot be read or written until the transaction ends:',
      locked.map(
        ({ oid, name, size }) => `${name}: ${size}, ${rewritten.has(oid) ? '' : 'not '}rewritten`,
      ),
    ),
    ...work.notes,
    ...listed(
      SUBSCRIBERS_NEED[request.step],
      await names(PUBLICATIONS, [moved.map((column) => column.table)]),
    ),
    ...listed(
      'These functions may use the columns, and are not changed. Check the types in them:',
      await names(FUNCTIONS, [
        moved.map((column) => column.tableOid),
        unique(moved.map((column) => column.rawTable)),
      ]),
    ),
  ];
}
