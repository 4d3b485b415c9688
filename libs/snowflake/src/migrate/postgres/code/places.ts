// The places that a value can be in, and which of them hold the same values.
import { byTable } from '../../columns.js';
import type { Column } from '../columns.js';
import type { Move } from '../move.js';
import type { Code, Field, Source } from './sources.js';

/** Why an object needs an edit. */
export interface Finding {
  description: string;
  problem: string;
  /** A column that meets a key there, but is not being moved. */
  column?: Column;
}

/** A column, a variable, a parameter or a cast. It has a finding if a new ID would not fit it. */
export interface Place {
  finding?: Finding;
}

/** A table, a view or the results of a function. A column that is not moved stands for itself. */
export type Relation = Map<string, Place | Column>;

export interface Signature {
  parameters: Place[];
  /** The parameters and the results that have a name. */
  named: Map<string, Place>;
  results: Place[];
}

/** One place stands for every column that is moved. */
export const KEY: Place = {};

export class Places {
  readonly signatures = new Map<Source, Signature>();
  readonly relationByOid = new Map<number, Relation>();
  readonly #relations = new Map<string, Relation[]>();
  readonly #functions = new Map<string, Signature[]>();
  readonly #links = new Map<Place, Place[]>();

  constructor(
    readonly move: Move,
    readonly code: Code,
    /** The types that held a key, and cannot hold its new ID. */
    readonly oldTypes: string[],
  ) {
    const isMoved = new Set(move.moved);
    for (const columns of byTable(move.all).values()) {
      const relation: Relation = new Map(
        columns.map((column) => [column.rawName, isMoved.has(column) ? KEY : column]),
      );
      const [{ tableOid, rawSchema, rawTable }] = columns;
      this.relationByOid.set(tableOid, relation);
      file(this.#relations, [rawSchema, rawTable], relation);
    }
    for (const source of code.sources) this.#add(source);
  }

  /** With no schema, a name finds those of every schema. */
  relationsAt(path: string[]): Relation[] {
    return this.#relations.get(path.join('\0')) ?? [];
  }

  functionsAt(path: string[]): Signature[] {
    return this.#functions.get(path.join('\0')) ?? [];
  }

  /** `rekey` adds legacy_id to the tables that were named. */
  gainsColumn(relation: Relation): boolean {
    const { request, keys } = this.move;
    const isNamed = keys.some((key) => this.relationByOid.get(key.tableOid) === relation);
    return request.step === 'rekey' && isNamed;
  }

  /** Records that these places hold the same values. */
  link([first, ...others]: Place[]): void {
    for (const other of others) {
      append(this.#links, first, other);
      append(this.#links, other, first);
    }
  }

  /** What is wrong with the places that hold a key. */
  findings(): Finding[] {
    const reached = new Set([KEY]);
    for (const place of reached) for (const next of this.#links.get(place) ?? []) reached.add(next);
    return [...reached].flatMap(({ finding }) => finding ?? []);
  }

  /** A place of this type. `what` names it for the user. */
  typed({ description }: Source, what: string, type: string): Place {
    if (!this.oldTypes.includes(type)) return {};
    return { finding: { description, problem: `${what} is ${type}` } };
  }

  #add(source: Source): void {
    const isView = source.language === 'view';
    const named = new Map<string, Place>();
    const placeOf = ({ name, type }: Field, unnamed: string): Place => {
      // A view's columns take their types from its query.
      const place = named.get(name) ?? (isView ? {} : this.typed(source, name || unnamed, type));
      if (name) named.set(name, place);
      return place;
    };
    const parameters = source.parameters.map((field, at) => placeOf(field, `$${at + 1}`));
    const results = source.results.map((field) => placeOf(field, 'its result'));
    const signature = { parameters, named, results };
    this.signatures.set(source, signature);
    if (source.path === null) return;

    const relation: Relation = new Map(source.results.map(({ name }, at) => [name, results[at]]));
    if (isView || results.length > 1) file(this.#relations, source.path, relation);
    if (isView) this.relationByOid.set(source.owners[0], relation);
    else file(this.#functions, source.path, signature);
  }
}

function file<Item>(index: Map<string, Item[]>, [schema, name]: string[], item: Item): void {
  append(index, name, item);
  append(index, `${schema}\0${name}`, item);
}

export function append<Key, Item>(lists: Map<Key, Item[]>, key: Key, item: Item): void {
  if (!lists.has(key)) lists.set(key, []);
  lists.get(key)!.push(item);
}
