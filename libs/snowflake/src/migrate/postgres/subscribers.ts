// Logical replication carries no change of columns, so subscribers need work of their own.
import { listOf, type Step } from '../request.js';
import { listed } from '../text.js';
import type { Move } from './columns.js';

const PUBLICATIONS = `
SELECT DISTINCT quote_ident(pubname) AS name FROM pg_publication_tables
WHERE format('%I.%I', schemaname, tablename) = ANY ($1) ORDER BY name`;

const SUBSCRIBERS_NEED: Record<Step, string> = {
  widen: 'Run widen on each subscriber first. The publications that have these tables:',
  switch: 'A subscriber that was not widened stops at the first new ID. The publications:',
  rekey:
    'The new IDs are not replicated. Each subscriber must be given the new columns and copy ' +
    'these tables again, or it stops at the next write. The publications:',
};

export async function subscriberWarnings({ query, request, moved }: Move): Promise<string[]> {
  const publications = await listOf(query, PUBLICATIONS, [moved.map(({ table }) => table)]);
  return listed(SUBSCRIBERS_NEED[request.step], publications);
}
