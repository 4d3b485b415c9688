// Finds the views, routines, triggers and events that a step would break. The server keeps them as
// text and notices nothing, so this goes by their text.
import { unique } from '../columns.js';
import type { Step } from '../request.js';
import { listed } from '../text.js';
import { quote } from './quote.js';
import type { Column, Move } from './schema.js';

/** A trigger's text begins with its table. The text is NULL if this user may not read it. */
const CODE = `
SELECT 'view' AS kind, table_name AS name, nullif(view_definition, '') AS text
FROM information_schema.views WHERE table_schema = database();
SELECT 'trigger' AS kind, trigger_name AS name, concat(event_object_table, ' ', action_statement) AS text
FROM information_schema.triggers WHERE trigger_schema = database();
SELECT 'event' AS kind, event_name AS name, event_definition AS text
FROM information_schema.events WHERE event_schema = database();
SELECT lower(routine_type) AS kind, routine_name AS name, routine_definition AS text
FROM information_schema.routines WHERE routine_schema = database()`.split(';');

const PARAMETERS = `
SELECT specific_name AS name, dtd_identifier AS type FROM information_schema.parameters
WHERE specific_schema = database()`;

interface Code {
  kind: string;
  name: string;
  text: string | null;
}

const NARROW = /\b(tiny|small|medium)?int(eger)?\b(?!\(1\))/i;
const UUID = /\buuid\w*\b|_uuid\s*\(|\b(un)?hex\s*\(|char\s*\((32|36)\)|binary\s*\(16\)/i;

const TITLES: Record<Step, string> = {
  widen: 'These may put an ID into an int. Make that a bigint before you run switch:',
  switch: 'These may put an ID into an int, or leave a new key to the database. Edit them first:',
  rekey:
    'These may treat an ID as a UUID or as text. If one joins on a column with no foreign key, ' +
    'add --include. Else edit it before you start the app:',
};

export async function codeToEdit(move: Move): Promise<string[]> {
  const { query, request, moved } = move;
  const all: Code[] = [];
  for (const text of CODE) all.push(...(await query<Code>(text)));
  const parameters = await query<{ name: string; type: string }>(PARAMETERS);

  // Code may get an ID from a table, from a view of it, or from other code that calls it.
  const tables = unique(moved.map(({ table }) => table));
  const reached = new Set(all.filter((code) => tables.some((table) => mentions(code.text, table))));
  for (const code of reached) {
    for (const other of all) {
      const isCalled = /function|procedure/.test(other.kind) && mentions(code.text, other.name);
      if (isCalled || mentions(other.text, code.name)) reached.add(other);
    }
  }
  const views = [...reached].filter(({ kind }) => kind === 'view').map(({ name }) => name);
  // Such as the column of an audit table into which a trigger copies NEW.id.
  const tooSmall = move.all
    .filter((it) => (request.step === 'rekey' ? it.isUuid : NARROW.test(it.type)))
    .filter((it) => !moved.includes(it) && !it.isCounter && it.refersTo.length === 0);
  const needsEdit = ({ kind, name, text }: Code): boolean => {
    if (kind === 'view') return request.step === 'rekey' && computesWithIds(text!, moved, views);
    const types = parameters.filter((it) => it.name === name).map(({ type }) => type);
    if ((request.step === 'rekey' ? UUID : NARROW).test([...types, text].join(' '))) return true;
    if (request.step !== 'widen' && move.keys.some((key) => makesKey(text!, key))) return true;
    return (
      moved.some(({ name }) => mentions(text, name)) &&
      tooSmall.some((it) => insertsInto(text!, it))
    );
  };
  const namesOf = (codes: Code[]): string[] => codes.map(({ kind, name }) => `${kind} ${name}`);
  return [
    ...listed(TITLES[request.step], namesOf([...reached].filter((it) => it.text && needsEdit(it)))),
    ...listed(
      'This user may not read these, so check them yourself:',
      namesOf(all.filter(({ text }) => text === null)),
    ),
  ];
}

function mentions(text: string | null, name: string, before = ''): boolean {
  const escaped = name.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&');
  return new RegExp(`${before}(?<![\\w$])${escaped}(?![\\w$])`, 'i').test(text ?? '');
}

function insertsInto(text: string, { table }: Column): boolean {
  return mentions(text, table, '\\b(insert|replace)\\s+(ignore\\s+)?(into\\s+)?(\\S+\\.)?`?');
}

/** By an insert, or as a trigger that overwrites the ID that the app gave. */
function makesKey(text: string, key: Column): boolean {
  const assigns = mentions(text, key.name, '(\\bset|\\binto)\\s+new\\.`?');
  return insertsInto(text, key) || (assigns && text.startsWith(`${key.table} `));
}

/** The uses of an ID that mean the same for any type. `#` is an ID, and `?` another column. */
const PLAIN_USES =
  /# (=|<>|<=>) #|# is (not )?null|count\((distinct )?#\)|(select |distinct |,)# AS |(group|order) by ([#?]( desc)?,?)+/g;

/** The server prints a view's columns as `table`.`column`, where the table may be an alias. */
function computesWithIds(text: string, moved: Column[], views: string[]): boolean {
  const isNameOf = (qualifier: string, table: string): boolean =>
    qualifier === quote(table) || text.includes(`${quote(table)} ${qualifier}`);
  const outline = text.replace(/(?:`[^`]+`\.)?(`[^`]+`)\.(`[^`]+`)/g, (_, qualifier, name) => {
    const isId = moved.some(
      (it) => quote(it.name) === name && [it.table, ...views].some((of) => isNameOf(qualifier, of)),
    );
    return isId ? '#' : '?';
  });
  return outline
    .replace(/'[^']*'/g, "''")
    .replace(PLAIN_USES, '')
    .includes('#');
}
