// Finds the columns that stay as they are, although stored code may put an ID in them.
import { groupBy, type TableColumn } from '../columns.js';
import type { MoveOf } from '../request.js';
import { finderOf, simplified, wordsOf } from './words.js';

/** The parts of a text that name the columns which it writes, or whose types it borrows. */
const WRITING =
  /\b(insert|replace|merge|update|set|into\s+(strict\s+)?new)\b[^;]*|\.\w+\s*(:=|%\s*type)|\bnew\.\w+\s*=/g;
/** An insert with no list of columns writes them all. */
const WRITING_ALL =
  /\b(?:insert|replace|merge)\s+(?:ignore\s+)?(?:into\s+)?(?:\w+\.)?(\w+)\b(?!\.|\s*\((?!\s*select\b))/g;
const ROW_TYPE = /\bsetof\s+(?:\w+\.)?(\w+)|\b(\w+)\s*%\s*rowtype/g;
const COMPARISON = /\b(\w+)\s*(?:=|<=>|<>)\s*(?=(\w+))|\busing\s+(\w+)/g;

export function fullTypeOf({ type, baseType, declaredType = type }: TableColumn): string {
  const isDomain = !type.startsWith(baseType);
  return isDomain ? baseType : declaredType.split(' COLLATE ')[0];
}

/** The methods take a piece of code, and the raw names of the tables that it is attached to. */
export class UnfitColumns {
  readonly #byTable: Map<string, TableColumn[]>;
  readonly #tablesIn: (text: string) => string[];
  readonly #movedTables: Set<string>;
  readonly #idWords: Set<string>;

  constructor({ all, moved }: MoveOf<TableColumn>, unfitTypes: RegExp) {
    const isMoved = new Set(moved);
    const holdsOtherKeys = ({ isCounter, refersTo, referredBy }: TableColumn): boolean =>
      isCounter || refersTo.length > 0 || referredBy.length > 0;
    const unfit = all.filter(
      (it) => !isMoved.has(it) && !holdsOtherKeys(it) && fullTypeOf(it).match(unfitTypes),
    );
    this.#byTable = groupBy(unfit, ({ rawTable }) => rawTable);
    this.#tablesIn = finderOf([...this.#byTable.keys()], (table) => table);
    this.#movedTables = new Set(moved.map(({ rawTable }) => rawTable));
    this.#idWords = new Set(moved.flatMap(({ rawName }) => wordsOf(rawName)));
  }

  writtenBy(sql: string, tables: string[]): TableColumn[] {
    const text = simplified(sql);
    const written = new Set(wordsOf(text.match(WRITING)?.join(' ') ?? ''));
    const [filled, rowTypes] = [capturesOf(WRITING_ALL, text), capturesOf(ROW_TYPE, text)];
    return this.#usedBy(text, tables).filter(({ rawTable, rawName }) => {
      const [table] = wordsOf(rawTable);
      // The row type of a moved table changes with its columns.
      const lendsType = rowTypes.includes(table) && !this.#movedTables.has(rawTable);
      return lendsType || filled.includes(table) || written.has(wordsOf(rawName)[0]);
    });
  }

  comparedWithIds(text: string, tables: string[] = []): TableColumn[] {
    const bareNames = simplified(text).replace(/\b\w+\.|::\w+|[()]/g, ' ');
    const compared = [...bareNames.matchAll(COMPARISON)].flatMap(([, left, right, shared]) => [
      ...(this.#idWords.has(left) ? [right] : []),
      ...(this.#idWords.has(right) ? [left] : []),
      ...(this.#idWords.has(shared) ? [shared] : []),
    ]);
    return this.#usedBy(text, tables).filter(({ rawName }) =>
      wordsOf(rawName).some((word) => compared.includes(word)),
    );
  }

  #usedBy(text: string, tables: string[]): TableColumn[] {
    return [...tables, ...this.#tablesIn(text)].flatMap((table) => this.#byTable.get(table) ?? []);
  }
}

function capturesOf(pattern: RegExp, text: string): string[] {
  return [...text.matchAll(pattern)].flatMap((match) => match.slice(1));
}
