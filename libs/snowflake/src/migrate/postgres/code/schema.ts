// The database's tables, views, types and functions, as places that all its code shares.
import { byTable } from '../../columns.js';
import type { Column } from '../columns.js';
import type { Move } from '../move.js';
import { append, Flow, KEY, type Place } from './flow.js';
import { pathOf } from './parse.js';
import type { Code, Field, Source } from './sources.js';

/** Anything with columns. A table's column that is not moved stands for itself. */
export type Relation = Map<string, Place | Column>;

export interface Signature {
  parameters: Place[];
  /** The parameters and the results that have a name. */
  named: Map<string, Place>;
  results: Relation;
}

/** These types hold any integer key, but would round or cut a new ID. */
const TOO_SHORT = /^(real|double precision|.*\((\d|1[0-8])[,)].*)$/;

export class Schema {
  readonly flow = new Flow();
  readonly isRekey: boolean;
  readonly signatures = new Map<Source, Signature>();
  readonly relationByOid = new Map<number, Relation>();
  readonly #relations = new Map<string, Relation[]>();
  readonly #functions = new Map<string, Signature[]>();

  constructor(
    private readonly move: Move,
    readonly code: Code,
    /** The types that held a key, and cannot hold its new ID. */
    private readonly oldTypes: string[],
  ) {
    this.isRekey = move.request.step === 'rekey';
    const isMoved = new Set(move.moved);
    for (const columns of byTable(move.all).values()) {
      const relation: Relation = new Map(
        columns.map((column) => [column.rawName, isMoved.has(column) ? KEY : column]),
      );
      const [{ tableOid, rawSchema, rawTable }] = columns;
      this.relationByOid.set(tableOid, relation);
      file(this.#relations, [rawSchema, rawTable], relation);
    }
    // A function may give the rows of a view or a type, so those come first.
    for (const source of code.sources) if (isRelation(source)) this.#add(source);
    for (const source of code.sources) if (!isRelation(source)) this.#add(source);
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
    const { keys } = this.move;
    return this.isRekey && keys.some((key) => this.relationByOid.get(key.tableOid) === relation);
  }

  /** A place of this type. `what` names it for the user. */
  typed({ description }: Source, what: string, type: string): Place {
    const isText = /^(text|character)/.test(type);
    const isOld = this.oldTypes.includes(type.replace(/\(.*\)|\[]/g, ''));
    const isUnfit = isOld || (!this.isRekey && TOO_SHORT.test(type));
    return {
      isText,
      finding: isUnfit ? { description, problem: `${what} is ${type}` } : undefined,
    };
  }

  #add(source: Source): void {
    const named = new Map<string, Place>();
    const placeOf = ({ name, type }: Field, unnamed: string): Place => {
      const place = named.get(name) ?? this.typed(source, name || unnamed, type);
      // A view's columns take their types from its query.
      if (source.language === 'view') delete place.finding;
      if (name) named.set(name, place);
      return place;
    };
    const parameters = source.parameters.map((field, at) => placeOf(field, `$${at + 1}`));
    const [first] = source.results;
    const givesRows = !isRelation(source) && source.results.length === 1;
    const results: Relation =
      (givesRows ? this.relationsAt(pathOf(first.type))[0] : undefined) ??
      new Map(source.results.map((it, at) => [it.name || `${at}`, placeOf(it, 'its result')]));
    const signature = { parameters, named, results };
    this.signatures.set(source, signature);
    if (source.path === null) return;

    if (isRelation(source)) {
      file(this.#relations, source.path, results);
      this.relationByOid.set(source.owners[0], results);
    } else file(this.#functions, source.path, signature);
  }
}

export function isRelation({ language }: Source): boolean {
  return language === 'view' || language === 'type';
}

function file<Item>(index: Map<string, Item[]>, [schema, name]: string[], item: Item): void {
  append(index, name, item);
  append(index, `${schema}\0${name}`, item);
}
