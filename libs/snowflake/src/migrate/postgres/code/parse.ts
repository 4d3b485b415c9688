// Reads SQL and PL/pgSQL just far enough to see which names stand together. It takes any text.

/** A token, or what stands in brackets or between CASE and END. Tokens are in lower case. */
export type Part = string | Part[];

export interface Clause {
  /** Empty for what comes before the first keyword. */
  keyword: string;
  /** What stands between its commas. */
  items: Part[][];
}

const NAME = String.raw`"[^"]*"(?:"[^"]*")*|[\p{L}_][\p{L}\d_$]*|\*`;
const NAMES = new RegExp(NAME, 'gu');
const TOKENS = new RegExp(
  [
    String.raw`--.*|/\*[^]*?\*/|<<\w+>>`,
    String.raw`[eE]'[^'\\]*(?:\\[^][^'\\]*)*'|'[^']*'|\$(\w*)\$[^]*?\$\1\$`,
    String.raw`(?:${NAME})(?:\.(?:${NAME}))*`,
    String.raw`\$?\d+|%(?:[rR][oO][wW])?[tT][yY][pP][eE]\b`,
    String.raw`::|:=|=>|->>?|#>>?|<[>=@]|[>!]=|@>|&&|\|\||\S`,
  ].join('|'),
  'gu',
);

const KEYWORDS = new Set(
  `select into from join on using where group having order limit offset insert update set values
   returning for when then else`.split(/\s+/),
);

/** Comments and the labels of blocks are left out. */
export function tokensOf(text: string): string[] {
  return (text.match(TOKENS) ?? [])
    .filter((token) => !/^(--|\/\*|<<)/.test(token))
    .map((token) =>
      token.replace(/"[^"]*"|[^"]+/g, (it) => (it[0] === '"' ? it : it.toLowerCase())),
    );
}

export function isString(part: Part): boolean {
  return typeof part === 'string' && /^(e?'|\$\w*\$)/.test(part);
}

/** The names between the dots, with no quotes. It is empty for anything but a name. */
export function pathOf(part: Part | undefined): string[] {
  if (typeof part !== 'string' || isString(part) || part[0] === '%') return [];
  if (/^\$\d/.test(part)) return [part];
  return (part.match(NAMES) ?? []).map((name) =>
    name[0] === '"' ? name.slice(1, -1).replaceAll('""', '"') : name,
  );
}

/** A statement ends at a semicolon, and also where a block of PL/pgSQL begins. */
export function statementsOf(tokens: string[]): Part[][] {
  const statements: Part[][] = [];
  let open: { parts: Part[]; closer: string }[] = [];
  for (const token of [';', ...tokens]) {
    const startsBlock = ['declare', 'begin', 'loop', 'then', 'else'].includes(token);
    if (token === ';' || (startsBlock && open.length === 1)) {
      statements.push(['declare', 'begin'].includes(token) ? [token] : []);
      open = [{ parts: statements.at(-1)!, closer: ';' }];
      continue;
    }
    const { parts, closer } = open.at(-1)!;
    if (token === closer) open.pop();
    else if (token === '(' || token === '[' || token === 'case') {
      const group: Part[] = [];
      parts.push(group);
      open.push({ parts: group, closer: { '(': ')', '[': ']', case: 'end' }[token] });
    } else parts.push(token);
  }
  return statements.filter((parts) => parts.length > 0);
}

export function clausesOf(parts: Part[]): Clause[] {
  const clauses: Clause[] = [{ keyword: '', items: [[]] }];
  function add(part: Part, at: number, all: Part[]): void {
    const { keyword, items } = clauses.at(-1)!;
    const startsTable = ['from', 'join'].includes(keyword) && items.at(-1)!.length === 0;
    // DISTINCT ON and IS DISTINCT FROM start no clause.
    if (typeof part === 'string' && KEYWORDS.has(part) && all[at - 1] !== 'distinct') {
      clauses.push({ keyword: part, items: [[]] });
    } else if (part === ',') items.push([]);
    // Postgres prints each join in brackets.
    else if (startsTable && Array.isArray(part) && !isQuery(part)) part.forEach(add);
    else items.at(-1)!.push(part);
  }
  parts.forEach(add);
  return clauses;
}

function isQuery(parts: Part[]): boolean {
  return parts.includes('select') || parts.includes('union') || parts[0] === 'values';
}

export function splitAt(separators: string[], parts: Part[]): Part[][] {
  const pieces: Part[][] = [[]];
  for (const part of parts) {
    if (typeof part === 'string' && separators.includes(part)) pieces.push([]);
    else pieces.at(-1)!.push(part);
  }
  return pieces;
}
