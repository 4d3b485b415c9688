// What the names in one function, view or policy stand for.
import { unique } from '../../columns.js';
import type { Column } from '../columns.js';
import { KEY, type Place } from './flow.js';
import { type Part, pathOf } from './parse.js';
import { isRelation, type Relation, type Schema } from './schema.js';
import type { Source } from './sources.js';

/** The tables of one query, by alias or else by name. */
export type Scope = [alias: string, relation: Relation][];

/** For each column, its name and the places that its value comes from. */
export type Row = { name: string; places: Place[] }[];

/** Type names as people write them, and as Postgres prints them. */
const TYPES = new Map(
  Object.entries({
    integer: 'int int4 integer serial',
    smallint: 'int2 smallint',
    real: 'real float4',
    'double precision': 'double float float8',
    numeric: 'numeric decimal',
    text: 'text',
    'character varying': 'varchar character char bpchar',
    uuid: 'uuid',
  }).flatMap(([type, names]) => names.split(' ').map((name) => [name, type])),
);

export class Names {
  readonly variables: Map<string, Place>;
  /** The variables that hold rows. NEW and OLD may be of several tables. */
  readonly records = new Map<string, Relation[]>();
  /** Temporary tables, and the queries of WITH. */
  readonly ownTables = new Map<string, Relation>();
  /** A policy or a check names its table's columns with no FROM. */
  readonly outermost: Scope;
  /** Every table that it mentions. An unknown record's field is looked up in these. */
  readonly #mentioned: Relation[];

  constructor(
    readonly schema: Schema,
    readonly source: Source,
    tokens: string[],
  ) {
    const { named, parameters } = schema.signatures.get(source)!;
    this.variables = new Map(isRelation(source) ? [] : named);
    parameters.forEach((place, at) => this.variables.set(`$${at + 1}`, place));
    for (const { name, type } of [...source.parameters, ...source.results]) {
      const relations = schema.relationsAt(pathOf(type));
      if (relations.length > 0) this.records.set(name, relations);
    }

    const owners = source.owners.flatMap((oid) => schema.relationByOid.get(oid) ?? []);
    this.records.set('new', owners).set('old', owners);
    this.outermost = source.path === null ? owners.map((owner) => ['', owner]) : [];
    this.#mentioned = [...owners, ...unique(tokens).flatMap((it) => this.tablesAt(it))];
  }

  get mentionsKeys(): boolean {
    return this.#mentioned.some((relation) => [...relation.values()].includes(KEY));
  }

  tablesAt(part: Part | undefined): Relation[] {
    const path = pathOf(part);
    const own = this.ownTables.get(path.join('.'));
    return own ? [own] : this.schema.relationsAt(path);
  }

  /** A place of the type that these parts start with, such as `numeric(10)`. */
  typed(what: string, [first, ...rest]: Part[]): Place {
    const name = pathOf(first).at(-1) ?? '';
    const type = TYPES.get(name) ?? this.schema.code.domains.get(name) ?? '';
    const size = rest[0] === 'varying' ? rest[1] : rest[0];
    const ending = !type || !Array.isArray(size) ? '' : size[0] ? `(${String(size[0])})` : '[]';
    return this.schema.typed(this.source, what, type + ending);
  }

  /** The places that a name may stand for. The innermost scope comes first. */
  resolve(part: Part | undefined, scopes: Scope[]): Place[] {
    const [name, qualifier] = pathOf(part).toReversed();
    if (name === undefined) return [];
    for (const scope of scopes) {
      const places = this.columnsNamed(
        name,
        qualifier ? aliased(qualifier, [scope]) : tablesOf(scope),
      );
      if (places.length > 0) return places.includes(KEY) ? [KEY] : places;
    }
    if (qualifier === undefined || qualifier === this.source.path?.[1]) {
      return this.variables.has(name) ? [this.variables.get(name)!] : [];
    }
    const known = this.rowsNamed(qualifier, scopes);
    if (known.length > 0) return this.columnsNamed(name, known);
    return this.#mentioned.some((it) => it.get(name) === KEY) ? [KEY] : [];
  }

  columnsNamed(name: string, relations: Relation[]): Place[] {
    return relations.flatMap((it) => (it.has(name) ? this.#placeOf(it.get(name)!) : []));
  }

  /** What an alias or a record's name stands for. */
  rowsNamed(name: string, scopes: Scope[]): Relation[] {
    const tables = aliased(name, scopes);
    return tables.length > 0 ? tables.slice(0, 1) : (this.records.get(name) ?? []);
  }

  /** The tables whose columns `*` or `o.*` stands for. */
  expand(part: Part | undefined, scopes: Scope[]): Relation[] {
    const [name, qualifier] = pathOf(part).toReversed();
    if (name !== '*') return [];
    return qualifier ? this.rowsNamed(qualifier, scopes) : tablesOf(scopes[0] ?? []);
  }

  rowOf(relation: Relation): Row {
    return [...relation].map(([name, column]) => ({ name, places: [this.#placeOf(column)] }));
  }

  /** Makes a query's result a table. `list` may name its columns anew. */
  relationOf(row: Row, list: string[] = []): Relation {
    const relation: Relation = new Map();
    for (const [at, { name: own, places }] of row.entries()) {
      const place = places.length === 1 ? places[0] : {};
      if (places.length > 1) this.schema.flow.assign([place], places);
      const name = list[at] ?? own;
      // A record may have several fields of one name, and each keeps its position.
      relation.set(name && !relation.has(name) ? name : `${at}`, place);
    }
    return relation;
  }

  assign(targets: Row, values: Row): void {
    targets.forEach(({ places }, at) => this.schema.flow.assign(places, values[at]?.places ?? []));
  }

  /** A place that is a problem if it holds a key. */
  unfit(problem: string): Place {
    return { finding: { description: this.source.description, problem } };
  }

  /** Reports a problem if any of these places holds a key. */
  flag(places: Place[], problem: string): void {
    this.schema.flow.assign([this.unfit(problem)], places);
  }

  /** Each use of a column that is not moved gets its own place, so nothing flows through it. */
  #placeOf(column: Place | Column): Place {
    if (!('fullName' in column)) return column;
    const type = column.type === column.baseType ? column.declaredType : column.baseType;
    const place = this.schema.typed(this.source, column.fullName, type.split(' COLLATE ')[0]);
    if (place.finding) place.finding.column = column;
    return place;
  }
}

export function tablesOf(scope: Scope): Relation[] {
  return unique(scope.map(([, relation]) => relation));
}

function aliased(name: string, scopes: Scope[]): Relation[] {
  return tablesOf(scopes.flat().filter(([alias]) => alias === name));
}
