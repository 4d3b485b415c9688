// The planner behind `snowflake-id migrate`. It reads the catalogue, and returns a script.
import { type Query, SETTINGS, unique } from './catalogue.js';
import { type Column, readColumns, withReferences } from './columns.js';
import { head } from './head.js';
import { INTEGERS, keyOf } from './keys.js';
import { lookAlikes } from './look-alikes.js';
import type { Move, Request } from './move.js';
import { findColumn, findTable, invalidName, pickColumn, QUOTING } from './names.js';
import { rekey, UUID_TYPES } from './rekey.js';
import { frame } from './script.js';
import { switchToNextId } from './switch.js';
import { comment, listed, oneLine } from './text.js';
import { NARROW_TYPES, widen } from './widen.js';

export interface Plan {
  sql: string;
  /** Lines that the user must not miss. They are in the script's head too. */
  warnings: string[];
}

const STEPS = {
  widen: { plan: widen, keyTypes: INTEGERS, referenceTypes: NARROW_TYPES },
  switch: { plan: switchToNextId, keyTypes: INTEGERS, referenceTypes: NARROW_TYPES },
  rekey: { plan: rekey, keyTypes: UUID_TYPES, referenceTypes: [...UUID_TYPES, 'uuid[]'] },
};

/** Plans in a read-only transaction, so it can change nothing. */
export async function planMigration(query: Query, request: Request): Promise<Plan> {
  await query('BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY');
  try {
    await query("SET LOCAL lock_timeout = '10s'");
    const move = await lookUp(query, request);
    const work = await STEPS[request.step].plan(move);
    const warnings = warningsOf(move);
    const sql = work
      ? `${await head(move, work, warnings)}\n${await frame(query, work)}`
      : [`There is nothing to do: ${request.step} is done already.`, ...warnings]
          .map(comment)
          .join('\n');
    return { sql, warnings: warnings.filter((line) => line !== '').map(oneLine) };
  } finally {
    await query('ROLLBACK');
  }
}

async function lookUp(query: Query, request: Request): Promise<Move> {
  // The user's names are read with the user's search path, before the settings replace it.
  const tables = [];
  for (const name of request.tables) tables.push({ name, oid: await findTable(query, name) });
  const included = [];
  for (const name of request.include ?? []) {
    included.push({ name, ...(await findColumn(query, name)) });
  }
  for (const setting of Object.entries(SETTINGS)) {
    await query('SELECT pg_catalog.set_config($1, $2, true)', setting);
  }

  const all = await readColumns(query);
  const columnsOf = (oid: number): Column[] => all.filter((column) => column.tableOid === oid);
  const keys = unique(
    tables.map(({ name, oid }) => {
      const columns = columnsOf(oid);
      if (columns.length === 0) throw invalidName(`${name} is not a table of the app's.`);
      return keyOf(columns, STEPS[request.step].keyTypes);
    }),
  );
  const references = included.map(({ name, tableOid, rawName }) => {
    const column = pickColumn(columnsOf(tableOid), rawName, name);
    if (column) return column;
    throw invalidName(`There is no column ${name}. ${QUOTING}`);
  });
  return { query, request, keys, all, moved: withReferences([...keys, ...references], all) };
}

function warningsOf({ request, moved, all }: Move): string[] {
  const remedy = request.step === 'switch' ? 'run widen with --include' : 'add --include';
  return listed(
    `These columns look like references, but have no foreign key. For each that is one, ${remedy}:`,
    lookAlikes(all, moved, STEPS[request.step].referenceTypes).map(
      ({ fullName, type }) => `${fullName} (${type})`,
    ),
  );
}
