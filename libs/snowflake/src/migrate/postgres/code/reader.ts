// Reads one function, view or policy, statement by statement, and records where its values go.
import { KEY } from './flow.js';
import { Names, type Row } from './names.js';
import { isString, type Part, pathOf, splitAt, statementsOf, tokensOf } from './parse.js';
import { Queries } from './queries.js';
import type { Schema } from './schema.js';
import type { Source } from './sources.js';

const READABLE = ['sql', 'plpgsql', 'view', 'type'];

export class Reader {
  readonly #tokens: string[];
  readonly #names: Names;
  readonly #queries: Queries;

  constructor(schema: Schema, source: Source) {
    // Other languages keep their SQL in strings.
    const { language, text } = source;
    this.#tokens = tokensOf(
      READABLE.includes(language) ? text : text.replace(/[^\p{L}\d_]/gu, ' '),
    );
    this.#names = new Names(schema, source, this.#tokens);
    this.#queries = new Queries(this.#names);
  }

  read(): void {
    const { language } = this.#names.source;
    if (!READABLE.includes(language)) {
      const problem = `it is in ${language}, and was not checked`;
      if (this.#names.mentionsKeys) this.#names.flag([KEY], problem);
      return;
    }
    let isDeclaring = false;
    let last: Row = [];
    for (const parts of statementsOf(this.#tokens)) {
      if (parts[0] === 'declare' || parts[0] === 'begin') isDeclaring = parts.shift() === 'declare';
      this.#queries.expressions.isMessage = parts[0] === 'raise';
      if (isDeclaring) this.#declare(parts);
      else last = this.#statement(parts);
    }
    if (language !== 'plpgsql') this.#return(last);
  }

  #statement(parts: Part[]): Row {
    const [first, second] = parts;
    const after = (word: string): Part[] => parts.slice(parts.indexOf(word) + 1);
    if (first === 'return') {
      this.#return(this.#value(parts.slice(second === 'next' || second === 'query' ? 2 : 1)));
    } else if (first === 'for' || first === 'foreach') {
      this.#store(splitAt(['in'], parts.slice(1))[0], after('in'));
    } else if (first === 'open') {
      if (parts.includes('for')) this.#store([second], after('for'));
    } else if (first === 'fetch') {
      this.#store(after('into'), splitAt(['into'], parts)[0].slice(-1));
    } else if (this.#names.source.language === 'plpgsql' && (second === ':=' || second === '=')) {
      this.#store([first], parts.slice(2));
    } else if (first === 'create' && parts.includes('table')) this.#createTable(after('table'));
    else return this.#value(parts.map((part) => (part === 'perform' ? 'select' : part)));
    return [];
  }

  #value(parts: Part[]): Row {
    const names = this.#names;
    if (parts.includes('execute')) return this.#readDynamic(parts);
    const [record] = parts.length === 1 ? names.rowsNamed(pathOf(parts[0]).join('.'), []) : [];
    return record ? names.rowOf(record) : this.#queries.read(parts, [names.outermost]);
  }

  #store(targets: Part[], value: Part[]): void {
    this.#queries.store(splitAt([','], targets), this.#value(value));
  }

  #return(row: Row): void {
    const names = this.#names;
    names.assign(names.rowOf(names.schema.signatures.get(names.source)!.results), row);
  }

  #declare(parts: Part[]): void {
    const names = this.#names;
    const [head] = splitAt([':=', '=', 'default', 'for'], parts);
    const [name, ...type] = head.filter((part) => part !== 'constant');
    const [variable] = pathOf(name);
    if (variable === undefined) return;
    const value = parts.slice(head.length + 1);
    const relations = type.includes('%type') ? [] : names.tablesAt(type[0]);
    if (type.some((part) => part === 'record' || part === 'cursor' || part === 'refcursor')) {
      names.records.set(variable, []);
    } else if (type[0] === 'alias') {
      names.variables.set(variable, names.resolve(value[0], [])[0] ?? {});
    } else {
      names.variables.set(variable, names.typed(variable, type.includes('%type') ? [] : type));
      if (relations.length > 0) names.records.set(variable, relations);
    }
    if (value.length > 0) this.#store([name], value);
  }

  #createTable(parts: Part[]): void {
    const names = this.#names;
    const [name, columns] = parts[0] === 'if' ? parts.slice(3) : parts;
    const table = pathOf(name).join('.');
    const row = Array.isArray(columns)
      ? splitAt([','], columns).map(([first, ...type]) => {
          const [column] = pathOf(first);
          return { name: column, places: [names.typed(`${table}.${column}`, type)] };
        })
      : this.#value(parts.slice(parts.indexOf('as') + 1));
    names.ownTables.set(table, names.relationOf(row));
  }

  /** A statement that is put together from strings is only known by the names in it. */
  #readDynamic(parts: Part[]): Row {
    const names = this.#names;
    const tokens = (parts as unknown[]).flat(Infinity) as string[];
    const inStrings = tokens
      .filter(isString)
      .flatMap((it) => tokensOf(it.replace(/^(e?'|\$\w*\$)|'$/g, '')));
    const tables = [...inStrings.flatMap((it) => names.tablesAt(it)), ...names.records.get('new')!];
    const usesKey = inStrings.some((token) =>
      names.columnsNamed(pathOf(token).at(-1) ?? '', tables).includes(KEY),
    );
    // Text is what the statement is built from.
    const values = tokens.flatMap((it) => names.resolve(it, [])).filter((it) => !it.isText);
    if (usesKey) names.schema.flow.compare([KEY], values);
    return [];
  }
}
