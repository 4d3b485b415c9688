// Puts a script together: a head that tells a reviewer what it does, and then its statements.
import type { TableColumn } from './columns.js';
import type { MoveOf, Plan } from './request.js';
import { comment, oneLine } from './text.js';

export interface Script {
  /** Plain lines, which become comments. */
  head: string[];
  statements: string;
}

/** There is no script if the step has nothing to do. */
export function planOf(
  { request, keys }: MoveOf<TableColumn>,
  script: Script | undefined,
  warnings: string[],
): Plan {
  const title = `snowflake-id migrate ${request.step} ${keys.map((key) => key.table).join(' ')}`;
  const head = script
    ? [title, ...script.head]
    : [`There is nothing to do: ${request.step} is done already.`];
  const comments = [...head, ...warnings].map(comment).join('\n');
  return {
    sql: script ? `${comments}\n${script.statements}` : comments,
    warnings: warnings.filter((line) => line !== '').map(oneLine),
  };
}
