// The text that people read: a script's head, its comments and the warnings. Names in it stay plain
// text, whatever they contain.
import type { TableColumn } from './columns.js';
import type { MoveOf, Plan, Step } from './request.js';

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

/** An SQL comment. It also survives being pasted into a template literal, where `\n` would end it. */
export function comment(text: string): string {
  return `-- ${oneLine(text).replace(/[\\`]|\$(?={)/g, codeOf)}`.trimEnd();
}

/** A title with its items below it, or nothing if there are none. */
export function listed(title: string, items: string[]): string[] {
  return items.length === 0 ? [] : [title, ...items.map((item) => `  ${item}`), ''];
}

export function listedColumns(title: string, columns: TableColumn[]): string[] {
  const lines = columns.map(({ fullName, type }) => `${fullName} (${type})`);
  return listed(title, lines);
}

/** A name may hold a line break, which would end an SQL comment, or a terminal's control code. */
export function oneLine(text: string): string {
  return text.replace(/[\p{Cc}\u2028\u2029]/gu, codeOf);
}

function codeOf(character: string): string {
  return `<U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}>`;
}
