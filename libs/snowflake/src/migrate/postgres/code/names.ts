// What the names in one function, view or policy stand for.
import type { Column } from '../columns.js';
import { type Clause, clausesOf, type Part, pathOf } from './parse.js';
import { KEY, type Place, type Places, type Relation } from './places.js';
import type { Source } from './sources.js';

/** The tables of one query, by alias or else by name. */
export type Scope = [alias: string, relation: Relation][];

/** Type names as people write them, and as Postgres prints them. */
const TYPES = new Map([
  ...['int', 'int4', 'integer'].map((name) => [name, 'integer'] as const),
  ...['int2', 'smallint'].map((name) => [name, 'smallint'] as const),
  ...['text', 'varchar', 'character', 'char', 'bpchar'].map((name) => [name, 'text'] as const),
  ['uuid', 'uuid'],
]);

export class Names {
  readonly variables: Map<string, Place>;
  /** The tables that it is attached to, as NEW and OLD. */
  readonly owners: Scope;
  /** Every table that it mentions. A record's field is looked up in these. */
  readonly #mentioned: Relation[];

  constructor(
    private readonly places: Places,
    private readonly source: Source,
    tokens: string[],
  ) {
    const { named, parameters } = places.signatures.get(source)!;
    const isView = source.language === 'view';
    this.variables = new Map(isView ? [] : named);
    parameters.forEach((place, at) => this.variables.set(`$${at + 1}`, place));

    const owners = isView
      ? []
      : source.owners.flatMap((oid) => places.relationByOid.get(oid) ?? []);
    this.owners = owners.flatMap((owner): Scope => [
      ['new', owner],
      ['old', owner],
    ]);
    const words = [...new Set(tokens)];
    this.#mentioned = [...owners, ...words.flatMap((word) => places.relationsAt(pathOf(word)))];
  }

  get mentionsKeys(): boolean {
    return this.#mentioned.some((relation) => [...relation.values()].includes(KEY));
  }

  typeAt(part: Part | undefined): string {
    const name = pathOf(part).at(-1) ?? '';
    return TYPES.get(name) ?? this.places.code.domains.get(name) ?? '';
  }

  /** The tables that these clauses read or change. */
  scopeOf(clauses: Clause[]): Scope {
    return clauses
      .filter(({ keyword }) => ['from', 'join', 'update', 'using'].includes(keyword))
      .flatMap(({ items }) => items.flatMap((item) => this.tablesIn(item)));
  }

  /** Reads `orders AS o`, or a join in brackets. */
  tablesIn(item: Part[]): Scope {
    const [first, ...rest] = item.filter((part) => part !== 'only' && part !== 'as');
    if (Array.isArray(first)) {
      return first[0] === 'select' ? [] : this.scopeOf(clausesOf(['from', ...first]));
    }
    const relations = this.places.relationsAt(pathOf(first));
    // A word such as LEFT is taken for an alias too, which does no harm.
    const aliases = [first, rest.find((part) => typeof part === 'string')];
    return aliases.flatMap((alias) =>
      pathOf(alias)
        .slice(-1)
        .flatMap((name) => relations.map((relation): Scope[0] => [name, relation])),
    );
  }

  /** The places that a name may stand for. The innermost scope comes first. */
  resolve(part: Part | undefined, scopes: Scope[]): Place[] {
    const path = pathOf(part);
    const [name, qualifier] = path.toReversed();
    if (name === undefined) return [];
    const variable = path.length === 1 ? this.variables.get(name) : undefined;
    const relations = this.#relationsWith(name, qualifier, scopes);
    if (relations.length > 0 || qualifier === undefined) {
      const columns = relations.map((relation) => relation.get(name)!);
      return variable ? [variable] : this.placesOf(columns.includes(KEY) ? [KEY] : columns);
    }
    if (qualifier === this.source.path?.[1]) return this.resolve(name, []);
    const isKnown = scopes.flat().some(([alias]) => alias === qualifier);
    return !isKnown && this.#mentioned.some((it) => it.get(name) === KEY) ? [KEY] : [];
  }

  /** The tables whose columns `*` or `o.*` stands for. */
  expand(part: Part | undefined, scopes: Scope[]): Relation[] {
    const [name, qualifier] = pathOf(part).toReversed();
    if (name !== '*') return [];
    const tables = qualifier ? scopes.flat().filter(([alias]) => alias === qualifier) : scopes[0];
    return [...new Set(tables.map(([, relation]) => relation))].slice(0, qualifier ? 1 : undefined);
  }

  /** Each use of a column that is not moved gets its own place, so nothing flows through it. */
  placesOf(columns: (Place | Column)[]): Place[] {
    return columns.flatMap((column): Place[] => {
      if (!('fullName' in column)) return [column];
      const { finding } = this.places.typed(this.source, column.fullName, column.baseType);
      return finding ? [{ finding: { ...finding, column } }] : [];
    });
  }

  #relationsWith(name: string, qualifier: string | undefined, scopes: Scope[]): Relation[] {
    for (const scope of scopes) {
      const found = scope.filter(([alias, it]) => (qualifier ?? alias) === alias && it.has(name));
      if (found.length > 0) return [...new Set(found.map(([, relation]) => relation))];
    }
    return [];
  }
}
