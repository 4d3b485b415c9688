// Reads one function, view or policy, and links the places that it compares or assigns.
import { Names, type Scope } from './names.js';
import {
  type Clause,
  clausesOf,
  isString,
  type Part,
  pathOf,
  splitAt,
  statementsOf,
  tokensOf,
} from './parse.js';
import { KEY, type Place, type Places, type Relation, type Signature } from './places.js';
import type { Source } from './sources.js';

/** For each column of a row, the places that its value comes from. */
type Row = Place[][];

/** What follows these in brackets does not come out as their value. */
const OPAQUE = [
  'count',
  'exists',
  'cardinality',
  'array_length',
  'array_upper',
  'over',
  'filter',
  'on',
];
/** These have one of several values. */
const CHOICES = ['coalesce', 'nullif', 'greatest', 'least', 'in', 'array', 'array_append'];
const MAKES_TEXT = /^(concat|concat_ws|format|quote_literal|quote_nullable)$/;
const MAKES_JSON = /^(jsonb?_(build_object|build_array|agg)|to_jsonb?)$/;

export class Reader {
  readonly #names: Names;
  readonly #tokens: string[];
  readonly #signature: Signature;

  constructor(
    private readonly places: Places,
    private readonly source: Source,
  ) {
    this.#tokens = tokensOf(source.text);
    this.#names = new Names(places, source, this.#tokens);
    this.#signature = places.signatures.get(source)!;
  }

  read(): void {
    const { language } = this.source;
    if (!['sql', 'plpgsql', 'view'].includes(language)) {
      if (this.#names.mentionsKeys) this.#flag([KEY], `it is in ${language}, and was not checked`);
      return;
    }
    let isDeclaring = false;
    let last: Row = [];
    for (const parts of statementsOf(this.#tokens)) {
      if (parts[0] === 'declare' || parts[0] === 'begin') isDeclaring = parts.shift() === 'declare';
      if (isDeclaring) this.#declare(parts);
      else if (parts.includes('execute')) this.#readDynamic(parts);
      else last = this.#query(parts, [this.#names.owners]);
    }
    if (language !== 'plpgsql') this.#return(last);
  }

  #declare(parts: Part[]): void {
    const [[name, type], ...value] = splitAt(
      [':=', '=', 'default', 'for'],
      parts.filter((part) => part !== 'constant'),
    );
    const [variable] = pathOf(name);
    const isRow =
      type === 'record' ||
      parts.includes('%rowtype') ||
      this.places.relationsAt(pathOf(type)).length > 0;
    if (variable === undefined || isRow) return;
    const place = this.places.typed(this.source, variable, this.#names.typeAt(type));
    this.#names.variables.set(variable, place);
    const initial = value.flatMap((piece, at) => (at === 0 ? piece : ['=', ...piece]));
    this.#assign([[place]], this.#query(initial, [this.#names.owners]));
  }

  /** A statement that is put together from strings is only known by the names in it. */
  #readDynamic(parts: Part[]): void {
    const tokens = (parts as unknown[]).flat(Infinity) as string[];
    const inStrings = tokens
      .filter(isString)
      .flatMap((it) => tokensOf(it.replace(/^(e?'|\$\w*\$)|'$/g, '')));
    const scopes = [
      inStrings.flatMap((token) => this.#names.tablesIn([token])),
      this.#names.owners,
    ];
    const names = [...tokens, ...inStrings.map((token) => token.replace(/^(\w+\.|\$\d+)/, ''))];
    const found = names.flatMap((name) => this.#names.resolve(name, scopes));
    this.places.link(found.filter((place) => !place.finding?.column));
  }

  /** Reads a statement or what stands in brackets, and returns what it gives. */
  #query(parts: Part[], outer: Scope[]): Row {
    const clauses = clausesOf(parts);
    const target = clauses.find((_, at) => clauses[at - 1]?.keyword === 'insert')?.items[0];
    const inserted = target ? this.#names.tablesIn(target) : [];
    const scopes = [this.#names.scopeOf(clauses), ...(target ? [inserted] : []), ...outer];
    const rows = new Map<Clause, Row[]>();
    for (const clause of clauses) {
      const { keyword, items } = clause;
      const own = keyword === 'returning' && target ? scopes.slice(1) : scopes;
      if (items[0] === target) continue;
      if (keyword !== 'values') rows.set(clause, [this.#row(items, own)]);
      else
        rows.set(
          clause,
          items.map(([row]) => this.#query([row ?? []].flat(), own)),
        );
    }
    const of = (...keywords: string[]): Row[] =>
      [...rows].flatMap(([{ keyword }, found]) => (keywords.includes(keyword) ? found : []));

    const selected = of('select', 'values');
    if (target) this.#insert(target, inserted, selected);
    if (target && this.#readsWholeRows(parts, scopes)) {
      this.#flag([KEY], 'it copies whole rows, which gain the column legacy_id');
    }
    const [given] = [of('returning'), selected, of('then', 'else'), of('return'), of('')].filter(
      (found) => found.length > 0,
    );
    const row = given[0].map((_, at) => given.flatMap((other) => other[at] ?? []));
    for (const variables of of('into', 'for')) this.#assign(variables, row);
    if (of('return').length > 0) this.#return(row);
    return row;
  }

  #insert(target: Part[], tables: Scope, rows: Row[]): void {
    const list = target.find((part) => Array.isArray(part));
    for (const table of new Set(tables.map(([, relation]) => relation))) {
      const columns = list
        ? splitAt([','], list).map(([name]) =>
            this.#names.placesOf([table.get(pathOf(name)[0]) ?? {}]),
          )
        : this.#columnsOf(table);
      for (const row of rows) this.#assign(columns, row);
    }
  }

  #readsWholeRows(parts: Part[], scopes: Scope[]): boolean {
    const [read] = splitAt(['returning'], parts);
    return read
      .flatMap((part, at) => (read[at - 1] === 'values' ? part : [part]))
      .filter((part, at, all) => part !== '*' || ['select', ','].includes(all[at - 1] as string))
      .flatMap((part) => this.#names.expand(part, scopes))
      .some((table) => this.places.gainsColumn(table));
  }

  #row(items: Part[][], scopes: Scope[]): Row {
    return items.flatMap((item) => {
      const whole = item.length === 1 ? this.#names.expand(item[0], scopes) : [];
      if (whole.length > 0) return whole.flatMap((table) => this.#columnsOf(table));
      const conditions = splitAt(['and', 'or'], item).map((it) => this.#expression(it, scopes));
      return [conditions.length === 1 ? conditions[0] : []];
    });
  }

  #columnsOf(table: Relation): Row {
    return [...table.values()].map((column) => this.#names.placesOf([column]));
  }

  /** Links all that stands in one expression, and returns it. */
  #expression(parts: Part[], scopes: Scope[]): Place[] {
    const found: Place[] = [];
    let isText = parts.includes('||') && parts.some(isString);
    for (const [at, part] of parts.entries()) {
      const [before, after] = [parts[at - 1], parts[at + 1]];
      if (Array.isArray(part)) found.push(...this.#brackets(before, part, scopes));
      else if (before === '::' || before === 'as') {
        const type = this.#names.typeAt(part);
        if (type === 'text') isText = true;
        else found.push(this.places.typed(this.source, 'a cast', type));
      } else if (after !== '=>') found.push(...this.#names.resolve(part, scopes));
    }
    if (isText) {
      // Postgres prints a join of two varchar keys with casts, and it holds for the new IDs too.
      const isJoin = parts.includes('=') && found.filter((place) => place === KEY).length > 1;
      if (!isJoin) this.#useAsText(found);
      return [];
    }
    // A remainder is small, whatever the ID.
    if (parts.includes('%')) return [];
    this.places.link(found);
    return found;
  }

  #brackets(before: Part | undefined, parts: Part[], scopes: Scope[]): Place[] {
    const path = pathOf(before);
    const name = path.at(-1) ?? '';
    const functions = this.places.functionsAt(path);
    const values = this.#query(parts, scopes);
    if (functions.length > 0) return functions.flatMap((it) => this.#call(it, parts, values));

    for (const [at, value] of values.entries()) {
      if (MAKES_TEXT.test(name)) this.#useAsText(value);
      else if (MAKES_JSON.test(name)) this.#flag(value, 'it puts a key in JSON as a number');
      else if (this.places.code.strictArguments.has(`${name}/${values.length}/${at + 1}`)) {
        this.#flag(value, `${name}() takes no bigint`);
      }
    }
    if (OPAQUE.includes(name) || MAKES_TEXT.test(name) || MAKES_JSON.test(name)) return [];
    return values.length === 1 || CHOICES.includes(name) ? values.flat() : [];
  }

  #call({ parameters, named, results }: Signature, parts: Part[], values: Row): Place[] {
    if (values.length > Math.max(parameters.length, 1)) return [];
    for (const [at, [name, sign]] of splitAt([','], parts).entries()) {
      const parameter =
        sign === '=>' || sign === ':=' ? named.get(pathOf(name)[0]) : parameters[at];
      if (parameter) this.places.link([parameter, ...(values[at] ?? [])]);
    }
    return results.length === 1 ? results : [];
  }

  #return(row: Row): void {
    this.#assign(
      this.#signature.results.map((place) => [place]),
      row,
    );
  }

  #assign(targets: Row, values: Row): void {
    for (const [at, target] of targets.entries()) {
      this.places.link([...target, ...(values[at] ?? [])]);
    }
  }

  /** Only `rekey` changes what a key looks like as text. */
  #useAsText(found: Place[]): void {
    if (this.places.move.request.step === 'rekey') this.#flag(found, 'it uses a key as text');
  }

  /** Reports a problem if any of these places holds a key. */
  #flag(found: Place[], problem: string): void {
    const { description } = this.source;
    for (const place of found) this.places.link([place, { finding: { description, problem } }]);
  }
}
