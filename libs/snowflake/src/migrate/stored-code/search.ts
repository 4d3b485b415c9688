// Names the stored code that a step may break. No server tracks what a function's body uses, so
// this goes by the words of the code, and would rather name too much than too little.
import { groupBy, type TableColumn, unique } from '../columns.js';
import type { MoveOf } from '../request.js';
import { listed } from '../text.js';
import { TEXT_ON_MYSQL } from '../warnings.js';
import { type Server, signsOf } from './signs.js';
import { fullTypeOf, UnfitColumns } from './unfit-columns.js';
import { finderOf, simplified, wordsOf } from './words.js';

export interface Code {
  /** Such as "function public.total(integer)". */
  description: string;
  /** `other` is code that nothing can use by name, such as a policy or an event. */
  kind: 'routine' | 'view' | 'type' | 'other';
  name: string;
  /** The body, with the types of its parameters and result. Null if this user may not read it. */
  text: string | null;
  /** The raw names of the tables that it is attached to, as a trigger or a check is. */
  tables: string[];
  /** Set only if the language is neither SQL nor PL/pgSQL. */
  language?: string | null;
}

type Move = MoveOf<TableColumn>;

const TO_EDIT =
  'These probably need an edit: each can reach the IDs, and has a type or function that may not fit them. If a column that is named holds IDs, --include it.';

const BUILDS_SQL = /\b(execute|prepare)\b/;
/** A trigger that uses its row as a whole has the IDs, although it names no column. */
const WHOLE_ROW = /\b(new|old)\b(?!\.\w)(?<!\breturn\s+\w+)/;
const INSERT = /\b(?:insert|replace)\s+(?:ignore\s+)?(?:into\s+)?(?:\w+\.)?(\w+)/g;
const SETS_FIELD = /(?:\b(?:set|into|begin|then|else)|[;,])\s*new\.(\w+)/g;
const MOST_WORDS_SHOWN = 6;

/** The warnings: one line for each object, with the words that make it suspect. */
export function searchCode(move: Move, server: Server, all: Code[]): string[] {
  const { types, operations } = signsOf(server, move.request.step);
  const columns = new UnfitColumns(move, types);
  const unfitTypesIn = finderOf(
    all.filter((code) => code.kind === 'type' && textOf(code).match(types)),
    ({ name }) => name,
  );
  const typesIn = (text: string): string[] => [
    ...(text.match(types) ?? []),
    ...unfitTypesIn(text).map(({ name }) => name),
  ];
  const reached = codeWithIds(move, all);

  const [toEdit, unchecked]: string[][] = [[], []];
  for (const code of all) {
    const { language, tables } = code;
    const text = textOf(code);
    if (code.text === null) unchecked.push(...lineFor(code, ['this user may not read it']));
    else if (!reached.has(code)) {
      if (BUILDS_SQL.test(text)) unchecked.push(...lineFor(code, typesIn(text)));
    } else if (language) unchecked.push(...lineFor(code, [`it is in ${language}`]));
    else {
      const unfit = [...columns.writtenBy(text, tables), ...columns.comparedWithIds(text, tables)];
      const words = [
        ...keysMadeBy(code, move, server),
        ...(text.match(operations) ?? []),
        ...typesIn(text),
        ...unfit.map((column) => `${column.fullName} (${fullTypeOf(column)})`),
      ];
      toEdit.push(...lineFor(code, words));
    }
  }
  return [
    ...listed(`${TO_EDIT}${server === 'mysql' ? ` ${TEXT_ON_MYSQL}` : ''}`, toEdit.toSorted()),
    ...listed(
      'These cannot be checked, as they build SQL from strings or cannot be read. See whether they handle the IDs:',
      unchecked.toSorted(),
    ),
  ];
}

/** The code that reads IDs, directly or through other code, and the code that may be passed IDs. */
function codeWithIds({ moved }: Move, all: Code[]): Set<Code> {
  const sequences = moved.flatMap(({ sequence }) => (sequence ? wordsOf(sequence).slice(-1) : []));
  const movedByTable = groupBy(moved, ({ rawTable }) => rawTable);
  const sourcesIn = finderOf([...movedByTable.keys(), ...sequences], (name) => name);
  const movedIn = finderOf(moved, ({ rawName }) => rawName);
  const readsIds = (code: Code): boolean => {
    const [text, tables] = [textOf(code), code.tables.filter((it) => movedByTable.has(it))];
    if (sourcesIn(text).length > 0) return true;
    if (tables.length === 0) return false;
    return WHOLE_ROW.test(text) || movedIn(text).some((it) => tables.includes(it.rawTable));
  };

  const codeIn = finderOf(
    all.filter(({ kind }) => kind !== 'other'),
    ({ name }) => name,
  );
  // A trigger on a view uses that view.
  const uses = all.flatMap((user) =>
    codeIn([user.text, ...user.tables].join(' ')).map((used) => ({ user, used })),
  );
  const [usesOf, usesBy] = [groupBy(uses, (it) => it.used), groupBy(uses, (it) => it.user)];
  const reached = new Set(all.filter(readsIds));
  for (const code of reached) {
    for (const { user } of usesOf.get(code) ?? []) reached.add(user);
  }
  // This comes second, so that a helper which is handed IDs does not bring in its other callers.
  for (const code of reached) {
    for (const { used } of usesBy.get(code) ?? []) if (used.kind !== 'view') reached.add(used);
  }
  return reached;
}

/** Finds a trigger that would overwrite a new ID, and on MySQL an insert that would get no key. */
function keysMadeBy(code: Code, { request, keys }: Move, server: Server): string[] {
  if (request.step === 'widen') return [];
  const text = textOf(code);
  const hasMatch = (pattern: RegExp, name: string): boolean =>
    [...text.matchAll(pattern)].some(([, word]) => word === wordsOf(name)[0]);
  return keys.flatMap(({ rawTable, rawName, table, name }) => [
    ...(code.tables.includes(rawTable) && hasMatch(SETS_FIELD, rawName) ? [`NEW.${name}`] : []),
    ...(server === 'mysql' && hasMatch(INSERT, rawTable) ? [`INSERT INTO ${table}`] : []),
  ]);
}

function textOf({ text }: Code): string {
  return simplified(text ?? '');
}

function lineFor({ description }: Code, found: string[]): string[] {
  const words = unique(found.map((word) => word.replace(/\s+/g, ' ')));
  if (words.length > MOST_WORDS_SHOWN) words.splice(MOST_WORDS_SHOWN, Infinity, '…');
  return words.length > 0 ? [`${description}: ${words.join(', ')}`] : [];
}
