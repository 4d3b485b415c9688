// What the command asks of a planner, and what it gets back, on any server.
import type { Layout } from '../id/layout.js';

export type Step = 'widen' | 'switch' | 'rekey';

/** What the user asked for. Names are written as in SQL. */
export interface Request {
  step: Step;
  tables: string[];
  /** References that have no foreign key, as `table.column`. */
  include?: string[];
  timeColumn?: string;
  timeZone?: string;
  layout: Layout;
}

/** Runs one statement. All calls go to the same connection. */
export type Query = <Row>(text: string, values?: unknown[]) => Promise<Row[]>;

/** A request, with its names looked up. Each step makes its plan from such a move. */
export interface MoveOf<Column> {
  query: Query;
  request: Request;
  /** The key of each table that was named. */
  keys: Column[];
  /** The keys, and every column that holds their values. */
  moved: Column[];
  /** Every column of the database. */
  all: Column[];
}

export interface Plan {
  sql: string;
  /** Lines that the user must not miss. They are in the script's head too. */
  warnings: string[];
}

/** The first column of a query's rows. */
export async function listOf(query: Query, text: string, values?: unknown[]): Promise<string[]> {
  return (await query<object>(text, values)).map((row) => Object.values(row)[0]);
}
