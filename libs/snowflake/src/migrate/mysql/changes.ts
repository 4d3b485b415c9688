import { quote } from './quote.js';
import { guarded, type Paragraph } from './statements.js';

/** A statement that changes one table. The rehearsal runs it on a copy first. */
export interface Change {
  table: string;
  /** `target` is the quoted name of the table, or of its copy. */
  sql: (target: string) => string;
  /** SQL that is true until the change is made, so that a resumed script does not repeat it. */
  condition: string;
}

export function alter(table: string, clauses: string[], condition: string): Change {
  return { table, condition, sql: (target) => `ALTER TABLE ${target} ${clauses.join(',\n    ')}` };
}

export function paragraph(title: string, changes: Change[]): Paragraph {
  return { title, groups: changes.map((it) => guarded(it.sql(quote(it.table)), it.condition)) };
}
