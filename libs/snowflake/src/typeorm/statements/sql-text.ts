/*
 * Each of these finds the parts of a statement that are not code: quoted names, strings and
 * comments. The closing character is optional, so that a missing one does not restart the search.
 */
const ESCAPED_STRING = /'[^'\\]*(?:\\[^][^'\\]*)*'?/.source;
const BLOCK_COMMENT = /\/\*[^]*?(?:\*\/|$)/.source;
const IN_MYSQL = new RegExp(
  `\`[^\`]*\`?|${ESCAPED_STRING}|${ESCAPED_STRING.replaceAll("'", '"')}|(?:--\\s|#).*|${BLOCK_COMMENT}`,
  'g',
);
const IN_STANDARD_SQL = new RegExp(
  `"[^"]*"?|\\b[Ee]${ESCAPED_STRING}|'[^']*'?|\\$([A-Za-z_]*)\\$[^]*?(?:\\$\\1\\$|$)|--.*|${BLOCK_COMMENT}`,
  'g',
);

/**
 * Gives the statement with its comments and the contents of its strings turned into spaces. A
 * pattern can then match only code, and a position is the same in both texts.
 */
export function codeOf(statement: string, isMysql: boolean): string {
  const nameQuote = isMysql ? '`' : '"';
  return statement.replace(isMysql ? IN_MYSQL : IN_STANDARD_SQL, (part) => {
    if (part[0] === nameQuote) return part;
    return '-#/'.includes(part[0]) ? ' '.repeat(part.length) : "'".padEnd(part.length);
  });
}

/** Turns each subquery in the result of `codeOf` into spaces too. Its brackets stay. */
export function withoutSubqueries(code: string): string {
  // The statement of a subquery's own builder starts with a bracket.
  const subquery = /(?<!^)\((?=\s*(?:SELECT|WITH)\b)/gi;
  const bracket = /[()]/g;
  let outer = '';
  while (subquery.test(code)) {
    const start = (bracket.lastIndex = subquery.lastIndex);
    let depth = 1;
    while (depth > 0 && bracket.test(code)) depth += code[bracket.lastIndex - 1] === '(' ? 1 : -1;
    const end = (subquery.lastIndex = depth > 0 ? code.length : bracket.lastIndex - 1);
    outer += code.slice(outer.length, start) + ' '.repeat(end - start);
  }
  return outer + code.slice(outer.length);
}
