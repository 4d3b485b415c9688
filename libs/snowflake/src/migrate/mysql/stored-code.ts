// Reads the user's code that is stored in the database: views, triggers, events and routines.
import type { Query } from '../request.js';
import type { Code } from '../stored-code/search.js';
import { isOwnTable } from './own-tables.js';

/** These are separate, because the catalogue's tables have collations that a UNION cannot mix. */
const QUERIES = [
  `SELECT 'view' AS label, 'view' AS kind, table_name AS name, nullif(view_definition, '') AS text
  FROM information_schema.views WHERE table_schema = database()`,
  `SELECT 'trigger' AS label, 'other' AS kind, trigger_name AS name, action_statement AS text,
    event_object_table AS \`table\`
  FROM information_schema.triggers WHERE trigger_schema = database()`,
  `SELECT 'event' AS label, 'other' AS kind, event_name AS name, event_definition AS text
  FROM information_schema.events WHERE event_schema = database()`,
  `SELECT lower(routine_type) AS label, 'routine' AS kind, routine_name AS name, routine_definition AS text
  FROM information_schema.routines WHERE routine_schema = database()`,
];

/** A function's result is among its parameters. */
const PARAMETERS = `
SELECT concat(lower(routine_type), ' ', specific_name) AS description, group_concat(dtd_identifier) AS types
FROM information_schema.parameters WHERE specific_schema = database() GROUP BY routine_type, specific_name`;

type Row = Pick<Code, 'kind' | 'name' | 'text'> & { label: string; table?: string };

export async function readCode(query: Query): Promise<Code[]> {
  const parameters = await query<{ description: string; types: string }>(PARAMETERS);
  const typesOf = new Map(parameters.map(({ description, types }) => [description, types]));
  const rows = [];
  for (const text of QUERIES) rows.push(...(await query<Row>(text)));
  const usersOwn = rows.filter(({ table = '' }) => !isOwnTable(table));
  return usersOwn.map(({ label, kind, name, text, table }) => {
    const description = `${label} ${name}`;
    return {
      description,
      kind,
      name,
      text: text && `${typesOf.get(description) ?? ''}; ${text}`,
      tables: table === undefined ? [] : [table],
    };
  });
}
