// MySQL has IF and SIGNAL only inside a stored routine. These stand in for them in a plain script.
import { literal } from './quote.js';

/** A comment, and statements in groups that are printed together. */
export interface Paragraph {
  title: string;
  groups: string[][];
}

/** An SQL condition: the script stopped half-way earlier, and this run resumes it. */
export const GOING_ON = '@unfinished IS NOT NULL';
export const FIRST_RUN = '@unfinished IS NULL';

export const EXECUTE = ['PREPARE step FROM @sql', 'EXECUTE step'];

/** The client's `source` command goes on after an error, so `@ok` records whether there was one. */
export const NOTE_FAILURE = 'SET @ok = @ok AND row_count() >= 0';

/** Runs a statement if nothing has failed, and the condition holds. */
export function guarded(statement: string, condition?: string): string[] {
  const test = condition ? `@ok AND ${condition},\n  ` : '@ok, ';
  return [`SET @sql = if(${test}${literal(statement, '"')}, 'DO 0')`, ...EXECUTE, NOTE_FAILURE];
}

/** Adds the text that a query finds to the problems that `STOP` shows. */
export function check(query: string, condition?: string): string[] {
  return guarded(`SET @problem = concat_ws(' ', nullif(@problem, ''), (${query}))`, condition);
}

/** Fails if `@problem` has text, by using it as a setting's value, which the error then quotes. */
export const STOP = [
  "SELECT @problem AS problem FROM DUAL WHERE @problem <> ''",
  "SET @ok = @ok AND @problem = ''",
  "SET completion_type = if(@problem = '', @@completion_type, @problem)",
];

/** SQL for a value as text that can be joined to a message. */
export function asText(value: string): string {
  return `convert(${value} USING utf8mb4) COLLATE utf8mb4_general_ci`;
}

/** A query that names the first few values in these rows, or finds nothing if there are no rows. */
export function badValues(column: string, value: string, rows: string, fault: string): string {
  const values = `substring_index(group_concat(DISTINCT ${asText(value)} SEPARATOR ', '), ', ', 10)`;
  return `SELECT concat(${literal(`${column} ${fault}. Correct or delete these rows (`)}, count(*), '): ', ${values}, '.')
    FROM ${rows} HAVING count(*) > 0`;
}
