// Finds the stored code that needs an edit. Postgres does not track what a function's body uses,
// and the planner may change nothing, so this follows the keys through the code's text.
import { unique } from '../../columns.js';
import { listed } from '../../text.js';
import type { Move } from '../move.js';
import { append, type Finding } from './flow.js';
import { pathOf, tokensOf } from './parse.js';
import { Reader } from './reader.js';
import { Schema } from './schema.js';
import { type Code, readCode, type Source } from './sources.js';

const SEQUENCE_CALLS = ['currval', 'setval', 'lastval', 'pg_get_serial_sequence'];

const HAS_PLPGSQL_CHECK = `SELECT FROM pg_extension WHERE extname = 'plpgsql_check'`;

export const UNCHECKED = [
  'With the extension plpgsql_check in this database, the script would test the PL/pgSQL functions too.',
  '',
];

export interface Findings {
  all: Finding[];
  /** Whether the script cannot check some function by itself. */
  hasUnchecked: boolean;
}

/** `oldTypes` held a key before this step, and cannot hold a new ID. */
export async function findEdits(move: Move, oldTypes: string[]): Promise<Findings> {
  const code = await readCode(move.query, oldTypes);
  const schema = new Schema(move, code, oldTypes);
  for (const source of code.sources) new Reader(schema, source).read();
  const isSwitch = move.request.step === 'switch';
  const hasPlpgsql = code.sources.some(({ language }) => language === 'plpgsql');
  return {
    all: [...schema.flow.findings(), ...(isSwitch ? sequenceCalls(move, code) : [])],
    hasUnchecked: hasPlpgsql && (await move.query(HAS_PLPGSQL_CHECK)).length === 0,
  };
}

export function editWarnings(all: Finding[]): string[] {
  const problems = new Map<string, string[]>();
  for (const { description, problem } of all) append(problems, description, problem);
  const lines = [...problems].map(([name, found]) => `${name}: ${unique(found).join('; ')}`);
  return listed(
    'These would fail or go wrong with the new IDs, going by their text. Edit each, or --include a column that is named:',
    lines.toSorted(),
  );
}

/** After `switch`, these fail or give a number that is no row's ID. */
function sequenceCalls({ keys }: Move, { sources }: Code): Finding[] {
  const names = keys.flatMap(({ rawTable, sequence }) => [
    rawTable,
    ...pathOf(sequence ?? '').slice(-1),
  ]);
  const mentionsKeys = ({ text, owners }: Source): boolean => {
    const words = new Set(text.toLowerCase().split(/[^\p{L}\d_]+/u));
    return (
      names.some((name) => words.has(name.toLowerCase())) ||
      keys.some((key) => owners.includes(key.tableOid))
    );
  };
  return sources.filter(mentionsKeys).flatMap(({ description, text }) =>
    tokensOf(text)
      .flatMap(pathOf)
      .filter((name) => SEQUENCE_CALLS.includes(name))
      .map((name) => ({ description, problem: `${name}() will not know the new IDs` })),
  );
}
