// The rule of a move: after a step, all that worked still works, or the user was told its name.
import { isDeepStrictEqual } from 'node:util';
import type { Request, Step } from '../../../libs/snowflake/src/migrate/request.js';
import { openSession } from '../../next-id/database.js';
import { query } from '../../support/postgres.js';
import { plan } from './database.js';
import type { Kind, NamedPiece } from './stored-code.js';

export const STEPS: Record<Kind, Step[]> = { counter: ['widen', 'switch'], uuid: ['rekey'] };

/**
 * - `refused`: the command named it, and printed no script.
 * - `stopped`: the command warned of it, and the script named it and changed nothing.
 * - `warned`: the command warned of it, and it broke.
 */
export type Outcome = 'works' | 'refused' | 'stopped' | 'warned' | 'false alarm' | 'unannounced';

interface Trial extends Partial<Request> {
  kind: Kind;
  tables: string[];
  pieces: NamedPiece[];
  /** Inserts the rows that the pieces call NEWEST. */
  insert: string;
  afterStep?: () => Promise<void>;
}

/** Moves the tables as a user would who drops what stops a step, and ignores the warnings. */
export async function outcomesOf(url: string, trial: Trial) {
  const { kind, tables, pieces, insert, afterStep, ...options } = trial;
  const outcomes = new Map<NamedPiece, Outcome>();
  const left = () => pieces.filter((piece) => !outcomes.has(piece));
  let warnings = '';
  const isWarnedOf = ({ name }: NamedPiece) =>
    new RegExp(`^  [^:]*\\b${name}\\b`, 'm').test(warnings);

  async function take(step: Step): Promise<void> {
    let isPrinted = false;
    try {
      const printed = await plan(url, step, tables, options);
      isPrinted = true;
      warnings += `${printed.warnings.join('\n')}\n`;
      await query(url, printed.sql);
    } catch (error) {
      const { message } = error as Error;
      const named = left().filter(({ name }) => new RegExp(`\\b${name}(\\b|_)`).test(message));
      if (named.length === 0) throw error;
      for (const piece of named) {
        outcomes.set(piece, !isPrinted ? 'refused' : isWarnedOf(piece) ? 'stopped' : 'unannounced');
      }
      await query(url, named.flatMap(dropsOf).join(';'));
      return take(step);
    }
  }

  // One connection stays open throughout, as the app's do, with all that it has cached.
  const app = await openSession(url);
  async function observe() {
    const results = new Map<NamedPiece, unknown>();
    await app.query(`BEGIN; ${insert}; SAVEPOINT probe`);
    for (const piece of left()) {
      const rowsOf = (found: unknown) => ([found].flat().at(-1) as { rows: unknown }).rows;
      results.set(piece, await app.query(piece.probe).then(rowsOf, (error: Error) => error));
      await app.query('ROLLBACK TO probe');
    }
    await app.query('ROLLBACK');
    return results;
  }

  try {
    const before = await observe();
    for (const [{ title }, result] of before) {
      if (!Array.isArray(result)) throw new Error(`${title} never worked: ${String(result)}`);
    }
    for (const step of STEPS[kind]) {
      await take(step);
      for (const [piece, result] of await observe()) {
        if (isDeepStrictEqual(result, before.get(piece))) continue;
        outcomes.set(piece, isWarnedOf(piece) ? 'warned' : 'unannounced');
      }
      await afterStep?.();
    }
  } finally {
    await app.end();
  }
  for (const piece of left()) outcomes.set(piece, isWarnedOf(piece) ? 'false alarm' : 'works');
  return outcomes;
}

function dropsOf({ sql }: NamedPiece) {
  return [...sql.matchAll(/CREATE (FUNCTION|PROCEDURE|TABLE|(?:MATERIALIZED )?VIEW) (\w+)/g)].map(
    ([, kind, name]) => `DROP ${kind} IF EXISTS ${name} CASCADE`,
  );
}
