import { listOf, type Query } from '../request.js';
import { paragraph } from './text.js';

const HIDING = `
SELECT name FROM unnest($1::text[]) WITH ORDINALITY AS given (name, place)
JOIN pg_class ON oid = name::regclass WHERE relforcerowsecurity ORDER BY place`;

/** Wraps paragraphs so that no policy hides a row of these tables. The tables must be locked. */
export async function seeingAllRows(
  query: Query,
  tables: string[],
  paragraphs: string[],
): Promise<string[]> {
  const hiding = await listOf(query, HIDING, [tables]);
  return [
    ...paragraph(
      'The script must see every row, also where policies apply to the owner.',
      hiding.map((name) => `ALTER TABLE ${name} NO FORCE ROW LEVEL SECURITY`),
    ),
    'SET LOCAL row_security = off;',
    ...paragraphs,
    'SET LOCAL row_security = on;',
    ...paragraph(
      'Apply the policies to the owner again.',
      hiding.map((name) => `ALTER TABLE ${name} FORCE ROW LEVEL SECURITY`),
    ),
  ];
}
