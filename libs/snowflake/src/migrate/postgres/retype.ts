// What `widen` and `rekey` share: the order of the work around the change of types.
import { byTable, unique } from '../columns.js';
import { listOf } from '../request.js';
import { listed, listedColumns } from '../text.js';
import type { Column, Move } from './columns.js';
import { CHECK_FUNCTIONS, NOTE_BROKEN_FUNCTIONS } from './function-checks.js';
import { planRebuild } from './rebuild.js';
import { seeingAllRows } from './row-security.js';
import {
  CHECK_NOTHING_LOST,
  USE_CALLER_PATH,
  USE_CALLER_SETTINGS,
  USE_OWN_SETTINGS,
  type Work,
} from './script.js';
import { refreshFunctions, staleWarnings } from './stale-functions.js';
import { paragraph } from './text.js';

export interface Retyping {
  /** The columns that are written anew. Those of `move.moved` become bigint. */
  changed: Column[];
  /** The step's own reasons to refuse. They are reported along with the others. */
  reasons: string[];
  /** The clauses of ALTER TABLE that change a column. */
  clauses(column: Column): string[];
  /** Paragraphs that run before anything is dropped. */
  before: string[];
  /** Paragraphs that run when all dropped objects have been made again. */
  after: string[];
}

const TABLES = `
SELECT oid::regclass::text AS name
FROM unnest($1::oid[]) WITH ORDINALITY AS given (oid, place) JOIN pg_class USING (oid)
WHERE relkind IN ('r', 'p') ORDER BY place`;

/** Changing a column's type writes its table anew. So no trigger fires, and no dead row is left. */
export async function retype(move: Move, retyping: Retyping): Promise<Work> {
  const { query, keys } = move;
  const { changed } = retyping;
  const rebuild = await planRebuild(move, changed, retyping.reasons);
  const relations = unique([...keys.map((key) => key.tableOid), ...rebuild.relations]);
  const tables = await listOf(query, TABLES, [relations]);
  // A partition or a child table changes with its parent.
  const own = byTable(changed.filter((column) => !column.isInherited));
  const retyped = move.moved.filter((it) => changed.includes(it) && !it.isInherited);
  const alters = [...own].map(
    ([table, columns]) =>
      `ALTER TABLE ${table}\n  ${columns.flatMap((it) => retyping.clauses(it)).join(',\n  ')}`,
  );

  return {
    tables,
    warnings: await staleWarnings(query, changed),
    viewLocks: rebuild.viewLocks,
    rewritten: unique(changed.map((column) => column.tableOid)),
    notes: [
      ...listedColumns('These columns become bigint:', retyped),
      ...listed('Materialized views are filled anew, so their rows may change:', rebuild.refreshes),
    ],
    body: [
      NOTE_BROKEN_FUNCTIONS,
      ...(await seeingAllRows(query, tables, [
        ...retyping.before,
        USE_CALLER_PATH,
        ...paragraph('Drop what depends on the columns.', rebuild.drops),
        ...paragraph('Change the columns.', alters),
        ...paragraph('Make again what was dropped.', rebuild.creates),
        ...retyping.after,
      ])),
      ...paragraph(
        'Fill the materialized views.',
        rebuild.refreshes.length > 0 ? [USE_CALLER_SETTINGS, ...rebuild.refreshes] : [],
      ),
      ...paragraph(
        'A changed column has lost its statistics.',
        [...own.keys()].map((table) => `ANALYZE ${table}`),
      ),
      USE_OWN_SETTINGS,
      CHECK_NOTHING_LOST,
      refreshFunctions(changed),
      CHECK_FUNCTIONS,
    ],
  };
}
