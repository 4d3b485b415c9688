import { codeOf } from './sql-text.js';

/** The statement that MySQL is asked about: the app's own, with a `?` for each value in question. */
export interface Probe {
  sql: string;
  /** One for each `?` that is not in a comment or a string, in order. */
  places: Place[];
}

export interface Place {
  /** The position of the `?` in the SQL. */
  at: number;
  /**
   * Whether the value is compared or computed with right there. In a function such as `IF`, MySQL
   * takes its type from the other arguments, though the result may be compared with a text.
   */
  isCompared: boolean;
}

/**
 * Spellings in which MySQL calls a parameter an integer although it is compared with a text. Each
 * is replaced by one that gives the parameter the type of all that it is compared with.
 */
const PLAINER: [RegExp, string][] = [
  [/\b(?:COALESCE|IFNULL)\s*\(\s*\?\s*,[^()?'"]*\)/gi, '?'],
  [/\?\s*(?:NOT\s+)?IN\s*\((?=\s*SELECT\b)/gi, '? = ('],
  [/\?\s*(?:NOT\s+)?IN\s*\(/gi, '? = COALESCE('],
  [/\bCASE\s+(?!\s|WHEN\b)([^?'"]{1,200}?)\bWHEN\b/gi, 'CASE $1 WHEN $1 THEN NULL WHEN'],
];

const TOKEN = /`[^`]*`|[\w.$]+|\S/g;
const OPERATOR = /^(?:[<>=!+*/%&|^-]|BETWEEN|DIV|MOD)$/;
const STARTS_CONDITION = /^(?:WHERE|ON|HAVING|AND|OR|NOT|WHEN|IN|ROW|FIELD)$/;

export function probeOf(statement: string): Probe {
  const sql = PLAINER.reduce((it, [spelling, plainer]) => it.replace(spelling, plainer), statement);
  return { sql, places: placesIn(sql) };
}

function placesIn(sql: string): Place[] {
  const found = [...codeOf(sql, true).matchAll(TOKEN)];
  const tokens = found.map(([token]) => token.toUpperCase());
  const places: Place[] = [];
  // For each open bracket: whether its items are compared, as those of a list or a tuple are.
  const brackets = [false];
  tokens.forEach((token, index) => {
    const before = tokens[index - 1] ?? '';
    const isCompared = (): boolean =>
      before === '(' || before === ','
        ? brackets.at(-1)!
        : OPERATOR.test(before) || STARTS_CONDITION.test(before);
    if (token === '(') brackets.push(isCompared() && !listsQuotedId(sql, found[index].index));
    else if (token === ')') brackets.pop();
    else if (token === 'SELECT') brackets[brackets.length - 1] = false;
    else if (token === '?') {
      const { index: at } = found[index];
      places.push({ at, isCompared: isCompared() || OPERATOR.test(tokens[index + 1] ?? '') });
    }
  });
  return places;
}

/** MySQL reads a list of quoted IDs exactly, but not a list in which only some are quoted. */
function listsQuotedId(sql: string, bracket: number): boolean {
  const list = /\((?:[^(),]*,)*?\s*['"]\s*\d{16}/y;
  list.lastIndex = bracket;
  return list.test(sql);
}
