// Puts a script together: a head that tells a reviewer what it does, and then its statements.
import type { TableColumn } from './columns.js';
import type { MoveOf, Plan, Step } from './request.js';
import { comment, oneLine } from './text.js';

export function commandOf({ request, keys }: MoveOf<TableColumn>): string {
  return `snowflake-id migrate ${request.step} ${keys.map((key) => key.table).join(' ')}`;
}

/** The lines of `head` and the warnings become comments. */
export function planOf(head: string[], warnings: string[], statements = ''): Plan {
  return {
    sql: [...head, ...warnings].map(comment).join('\n') + statements,
    warnings: warnings.filter((line) => line !== '').map(oneLine),
  };
}

export function nothingToDo(step: Step, warnings: string[]): Plan {
  return planOf([`There is nothing to do: ${step} is done already.`], warnings);
}
