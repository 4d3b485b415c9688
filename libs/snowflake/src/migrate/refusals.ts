// The errors with which a planner stops, and the reasons that every server shares.
import { SnowflakeError } from '../id/error.js';
import type { TableColumn } from './columns.js';
import { oneLine } from './text.js';

/** Stops the planner if there is anything that the script could not carry over. */
export function refuse(reasons: string[]): void {
  if (reasons.length === 0) return;
  const list = [...new Set(reasons)].map((reason) => `\n  - ${oneLine(reason)}`).join('');
  throw new SnowflakeError('UNSUPPORTED', `No script was printed, because:${list}`);
}

export function invalidName(message: string): SnowflakeError {
  return new SnowflakeError('INVALID_ARGUMENT', oneLine(message));
}

export function invalidOption(message: string): SnowflakeError {
  return new SnowflakeError('INVALID_OPTION', oneLine(message));
}

/** A column cannot change while a key that it refers to stays as it is. */
export function referencesLeftBehind(moved: TableColumn[], changed = moved): string[] {
  return changed.flatMap(({ fullName, refersTo }) =>
    refersTo
      .filter((target) => !moved.includes(target))
      .map((target) => `${fullName} refers to ${target.fullName}. Name ${target.table} too.`),
  );
}

/** Why `switch` refuses a key whose highest value is not below the IDs that are made now. */
export function aheadOfNewIds(column: string, highest: string): string {
  return (
    `${column} holds ${highest}, which is above the IDs that this layout makes now. New rows ` +
    'would sort below old ones, and could later get the same ID. If another generator made it, ' +
    "use that generator's --epoch and --layout, here and in the app."
  );
}
