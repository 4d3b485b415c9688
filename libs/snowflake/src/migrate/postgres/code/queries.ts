// Reads a statement of SQL: which tables it sees, what it writes, and which row it gives.
import { Expressions } from './expressions.js';
import { KEY } from './flow.js';
import { type Names, type Row, type Scope, tablesOf } from './names.js';
import { type Clause, clausesOf, type Part, pathOf, splitAt } from './parse.js';
import type { Relation } from './schema.js';

const NAME_TABLES = ['from', 'join', 'update', 'using'];

/** Which clauses make the result. The first kind that is there counts. */
const RESULTS = [['returning'], ['select', 'values'], ['then', 'else'], ['']];

export class Queries {
  readonly expressions: Expressions;

  constructor(private readonly names: Names) {
    this.expressions = new Expressions(names, (parts, scopes) => this.read(parts, scopes));
  }

  read(parts: Part[], outer: Scope[]): Row {
    const clauses = clausesOf(parts);
    if (parts[0] === 'with') this.#with(clauses.shift()!, outer);
    const insertAt = clauses.findIndex(({ keyword }) => keyword === 'insert');
    const target = insertAt < 0 ? undefined : clauses.splice(insertAt, 2)[1]?.items[0];
    const inserted = target ? this.#tables(target, []) : [];

    const rows: [keyword: string, Row][] = [];
    for (const branch of branchesOf(clauses)) {
      const own: Scope = [];
      const scopes = target ? [own, inserted, ...outer] : [own, ...outer];
      for (const { keyword, items } of branch) {
        if (!NAME_TABLES.includes(keyword)) continue;
        for (const item of items) own.push(...this.#tables(item, scopes));
      }
      // What stands in brackets with no FROM sees the tables of the query around it.
      const seen = scopes.filter((scope) => scope.length > 0);
      for (const clause of branch) {
        const isOfTarget = target && clause.keyword === 'returning';
        for (const row of this.#rows(clause, isOfTarget ? [inserted, ...outer] : seen)) {
          rows.push([clause.keyword, row]);
        }
        if (target) this.#checkWholeRows(clause, seen);
      }
    }
    const of = (keywords: string[]): Row[] =>
      rows.flatMap(([keyword, row]) => (keywords.includes(keyword) ? [row] : []));

    if (target) this.#insert(target, inserted, of(['select', 'values']));
    const given = RESULTS.map(of).find((found) => found.length > 0) ?? [[]];
    const row = given[0].map(({ name }, at) => ({
      name,
      places: given.flatMap((other) => other[at]?.places ?? []),
    }));
    for (const { keyword, items } of clauses) if (keyword === 'into') this.store(items, row);
    return row;
  }

  /** Puts a row into a list of variables, or into one record. */
  store(items: Part[][], row: Row): void {
    const { names } = this;
    const targets = items.map((item) => item.find((part) => part !== 'strict'));
    const name = pathOf(targets[0]).join('.');
    const declared = names.records.get(name);
    if (declared === undefined) {
      const variables = targets.map((it) => ({ name, places: names.resolve(it, []) }));
      names.assign(variables, row);
    } else if (names.variables.has(name) || ['new', 'old'].includes(name)) {
      for (const relation of declared) names.assign(names.rowOf(relation), row);
    } else names.records.set(name, row.length > 0 ? [names.relationOf(row)] : []);
  }

  #with({ items }: Clause, scopes: Scope[]): void {
    const isRecursive = items[0].includes('recursive');
    for (const item of items) {
      const [head, rest = []] = splitAt(['as'], item);
      const [name] = pathOf(head.findLast((part) => typeof part === 'string'));
      const body = rest.find((part) => Array.isArray(part)) ?? [];
      if (isRecursive) this.names.ownTables.set(name, new Map());
      // The second time, a recursive query knows its own columns.
      for (let times = isRecursive ? 2 : 1; times > 0; times--) {
        const row = this.read(body, scopes);
        this.names.ownTables.set(name, this.names.relationOf(row, listIn(head)));
      }
    }
  }

  /** Reads `orders AS o`, a subquery or a function's call. */
  #tables(item: Part[], scopes: Scope[]): Scope {
    const { names } = this;
    const [first, ...rest] = item.filter((it) => it !== 'only' && it !== 'lateral' && it !== 'as');
    // A word such as LEFT is taken for an alias too, which does no harm.
    const aliases = [first, rest.find((part) => typeof part === 'string')].flatMap((alias) =>
      pathOf(alias).slice(-1),
    );
    let relations: Relation[] = names.tablesAt(first);
    if (Array.isArray(first)) {
      relations = [names.relationOf(this.read(first, scopes), listIn(rest))];
    } else if (Array.isArray(rest[0]) && relations.length === 0) {
      const places = this.expressions.read([first, rest[0]], scopes);
      const results = names.schema.functionsAt(pathOf(first)).map((it) => it.results);
      relations = results.some(({ size }) => size > 1)
        ? results
        : [names.relationOf([{ name: aliases.at(-1)!, places }], listIn(rest.slice(1)))];
    }
    return [...aliases, ''].flatMap((alias) => relations.map((it): Scope[0] => [alias, it]));
  }

  #rows({ keyword, items }: Clause, scopes: Scope[]): Row[] {
    const { names } = this;
    if (keyword === 'values') return items.map(([row]) => this.read([row ?? []].flat(), scopes));
    if (keyword === 'using') {
      for (const name of listIn(items[0])) {
        const columns = names.columnsNamed(name, tablesOf(scopes[0] ?? []));
        if (columns.includes(KEY)) names.schema.flow.compare([KEY], columns);
      }
    }
    if (keyword === 'into' || NAME_TABLES.includes(keyword)) return [];
    return [items.flatMap((item) => this.#columns(item, scopes))];
  }

  #columns(item: Part[], scopes: Scope[]): Row {
    const whole = item.length <= 2 ? this.names.expand(item.at(-1), scopes) : [];
    if (whole.length > 0) return whole.flatMap((table) => this.names.rowOf(table));
    const [value] = splitAt(['as'], item);
    const name = pathOf((item.includes('as') ? item : splitAt(['::'], item)[0]).at(-1)).at(-1);
    return [{ name: name ?? '', places: this.expressions.read(value, scopes) }];
  }

  #insert(target: Part[], tables: Scope, rows: Row[]): void {
    const list = listIn(target);
    for (const table of tablesOf(tables)) {
      const columns = list.map((name) => ({
        name,
        places: this.names.columnsNamed(name, [table]),
      }));
      for (const row of rows) {
        this.names.assign(list.length > 0 ? columns : this.names.rowOf(table), row);
      }
    }
  }

  #checkWholeRows({ keyword, items }: Clause, scopes: Scope[]): void {
    if (keyword !== 'select' && keyword !== 'values') return;
    const copied = items
      .flatMap(([first]) => (keyword === 'values' ? splitAt([','], [first].flat()) : [[first]]))
      .flatMap(([first]) => this.names.expand(first, scopes));
    if (copied.some((table) => this.names.schema.gainsColumn(table))) {
      this.names.flag([KEY], 'it copies whole rows, which gain the column legacy_id');
    }
  }
}

/** The queries of a UNION each have their own tables. */
function branchesOf(clauses: Clause[]): Clause[][] {
  const branches: Clause[][] = [[]];
  for (const clause of clauses) {
    const isSelect = ({ keyword }: Clause): boolean => keyword === 'select';
    if (isSelect(clause) && branches.at(-1)!.some(isSelect)) branches.push([]);
    branches.at(-1)!.push(clause);
  }
  return branches;
}

/** The names in the first brackets among these parts. */
function listIn(parts: Part[]): string[] {
  const list = parts.find((part) => Array.isArray(part));
  return list ? splitAt([','], list).map(([name]) => pathOf(name)[0] ?? '') : [];
}
