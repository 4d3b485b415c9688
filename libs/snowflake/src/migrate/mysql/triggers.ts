// MySQL cannot switch a trigger off, so `rekey` drops those on UPDATE and makes them again.
import { unique } from '../columns.js';
import type { Query } from '../request.js';
import { JOURNAL } from './own-tables.js';
import { literal, quote } from './quote.js';
import { USE_OWN_SETTINGS } from './script.js';
import { NOTE_FAILURE } from './statements.js';

const TRIGGERS = `
SELECT trigger_name AS name, event_object_table AS \`table\`, action_timing AS timing,
  definer AS definer, definer = current_user() AS isOurs
FROM information_schema.triggers WHERE trigger_schema = database() AND event_manipulation = 'UPDATE'
ORDER BY event_object_table, action_order`;

type Listed = Record<'name' | 'table' | 'timing' | 'definer' | 'isOurs', string>;
type Shown = Record<'SQL Original Statement' | 'sql_mode' | 'collation_connection', string>;

export interface Trigger extends Listed, Shown {
  /** CREATE, and its DEFINER clause. */
  create: string;
  body: string;
}

/** The rest names the database if its author did, and the script may run on another. */
const PARTS =
  /^(CREATE DEFINER=(?:`[^`]*`|"[^"]*"|[^\s`"])+)(?:`[^`]*`|"[^"]*"|[^`"])*?\bFOR\s+EACH\s+ROW\b\s*(.*)/is;

export async function updateTriggers(query: Query, tables: string[]): Promise<Trigger[]> {
  const triggers = [];
  for (const listed of await query<Listed>(TRIGGERS)) {
    if (!tables.includes(listed.table)) continue;
    // In information_schema, the body has lost the escapes in its strings.
    const [shown] = await query<Shown>(`SHOW CREATE TRIGGER ${quote(listed.name)}`);
    const [, create, body] = PARTS.exec(shown['SQL Original Statement'])!;
    triggers.push({ ...listed, ...shown, create, body });
  }
  return triggers;
}

export function dropTrigger({ name }: Pick<Trigger, 'name'>): string[] {
  return [`DROP TRIGGER IF EXISTS ${quote(name)}`, NOTE_FAILURE];
}

export function createTrigger(trigger: Trigger): string[][] {
  const { create, name, timing, table, body, sql_mode, collation_connection } = trigger;
  return [
    [
      `SET sql_mode = ${literal(sql_mode)}, collation_connection = ${literal(collation_connection)}`,
    ],
    [
      `${create} TRIGGER ${quote(name)} ${timing} UPDATE ON ${quote(table)} FOR EACH ROW ${body}`,
      NOTE_FAILURE,
    ],
    [USE_OWN_SETTINGS],
  ];
}

/** Whoever runs the script may have fewer rights than whoever printed it. */
export function tryDefiners(triggers: Trigger[]): string[][] {
  const name = 'snowflake_id_trial';
  return unique(triggers.map(({ create }) => create)).flatMap((create) => [
    dropTrigger({ name }),
    [`${create} TRIGGER ${name} BEFORE UPDATE ON ${JOURNAL} FOR EACH ROW DO 0`, NOTE_FAILURE],
  ]);
}
