import type { Layout } from '../../id/layout.js';
import type { Query } from './catalogue.js';
import type { Column } from './columns.js';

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

/** A request, with its names looked up. Each step plans from this. */
export interface Move {
  query: Query;
  request: Request;
  /** The key of each table that was named. */
  keys: Column[];
  /** The keys, and every column that holds their values. */
  moved: Column[];
  /** Every column of the database. */
  all: Column[];
}
