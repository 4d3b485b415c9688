// Guesses which columns hold a key's values although no foreign key says so.
import { byTable, type TableColumn } from './columns.js';

/** Words that mark a reference at either end of a name, as in `post_id` and `id_post`. */
const MARKS = ['id', 'ids', 'uuid', 'uuids', 'pid', 'uid', 'fk'];
/** Words with other uses too, which count only beside a moved table's name, as in `order_no`. */
const WEAK_MARKS = ['ref', 'key', 'no', 'nr', 'number'];
/** Words that name the role of the row referred to, and not its table, as in `created_by`. */
const ROLES = ['by', 'owner', 'author', 'creator'];
/** Words that mark a table whose rows came from another. */
const COPIES = ['archive', 'archived', 'history', 'backup', 'copy', 'old', 'deleted'];
/** Endings of a column that says which table another column refers to, as in `record_type`. */
const TABLE_MARKS = ['type', 'kind', 'table', 'model', 'class'];

/**
 * Columns that are named like a reference, unless the name points at a table that is not being
 * moved. So `owner_id` and `created_by` are listed for any table, and `product_id` is not listed
 * for `orders` if there is a table `products`.
 */
export function lookAlikes<Column extends TableColumn>(
  all: Column[],
  moved: Column[],
  couldRefer: (column: Column) => boolean,
): Column[] {
  const isMoved = new Set(moved);
  const tables = byTable(all);
  const movedKeys = moved.filter((column) =>
    column.refersTo.length === 0
      ? column.keyPosition !== null || column.isCounter
      : isWholeKey(column, tables.get(column.table)!),
  );
  const movedNouns = new Set(movedKeys.map(({ rawTable }) => nounsOf(rawTable).at(-1)));
  const tableNames = new Set(all.map(({ rawTable }) => nounsOf(rawTable).join(' ')));

  /** `role_id` names the table `roles`. In the table `sys_menus`, it also names `sys_roles`. */
  function namesATable(nouns: string[], { rawTable }: Column): boolean {
    const [prefix] = nounsOf(rawTable);
    const endings = nouns.map((_, at) => nouns.slice(at).join(' '));
    return endings.some((name) => tableNames.has(name) || tableNames.has(`${prefix} ${name}`));
  }

  return all.filter((column) => {
    if (!couldRefer(column) || isMoved.has(column) || column.isInherited) return false;
    const neighbours = tables.get(column.table)!;
    if (column.refersTo.length > 0) return false;
    if (movedKeys.some((key) => isCopyOf(key, column))) return true;
    if (isOwnKey(column, neighbours)) return false;

    const words = wordsOf(column.rawName);
    const stem = without(MARKS, words);
    const isMarked = stem.length < words.length || column.isUuid;
    if (isPolymorphic(column, neighbours)) return true;

    const nouns = stem.at(-1) === 'parent' ? nounsOf(column.rawTable) : stem.map(singular);
    const noun = without(WEAK_MARKS, nouns).at(-1) ?? '';
    if (movedNouns.has(noun)) return isMarked || !isCountOrRank(words, column);
    // An unquoted orderId is stored as orderid.
    if (movedNouns.has(singular(noun.replace(/^id|id$/, '')))) return true;
    return (isMarked || ROLES.includes(words.at(-1)!)) && !namesATable(nouns, column);
  });
}

function isWholeKey({ keyPosition }: TableColumn, neighbours: TableColumn[]): boolean {
  return keyPosition === 0 && !neighbours.some((other) => other.keyPosition === 1);
}

function isOwnKey(column: TableColumn, neighbours: TableColumn[]): boolean {
  const { rawName, isCounter } = column;
  if (rawName !== 'id')
    return rawName === 'legacy_id' || (isCounter && column.keyPosition !== null);
  // In a history table, the key (id, version) holds the id of another table.
  const isFilled = isCounter || column.default !== null;
  return isFilled || column.referredBy.length > 0 || isWholeKey(column, neighbours);
}

/** Whether the column copies the key, as `orders_archive.id` does unless it has its own counter. */
function isCopyOf(key: TableColumn, column: TableColumn): boolean {
  const words = wordsOf(column.rawTable);
  const original = words.filter((word) => !COPIES.includes(word));
  const hasOwnCounter =
    column.isCounter && (key.default === null || key.default !== column.default);
  const isSameName = original.map(singular).join() === nounsOf(key.rawTable).join();
  return (
    column.rawName === key.rawName && original.length < words.length && isSameName && !hasOwnCounter
  );
}

function without(marks: string[], words: string[]): string[] {
  const isAtAnEnd = (at: number): boolean => at === 0 || at === words.length - 1;
  return words.filter((word, at) => !(isAtAnEnd(at) && marks.includes(word)));
}

/** Whether the column can refer to any table, as `record_id` does beside `record_type`. */
function isPolymorphic({ rawName }: TableColumn, neighbours: TableColumn[]): boolean {
  const joined = (name: string): string => wordsOf(name).join('');
  const stem = /^(.+?)(uu)?id$/.exec(joined(rawName))?.[1];
  if (stem === undefined) return false;
  const names = TABLE_MARKS.map((mark) => stem + mark);
  return neighbours.some((other) => names.includes(joined(other.rawName)));
}

/** Whether the name is that of a count or a rank, such as `posts`, `num_posts` or `sort_order`. */
function isCountOrRank(words: string[], { type }: TableColumn): boolean {
  const isPlural = /[^su]s$/.test(words.at(-1)!);
  return (isPlural && !type.endsWith('[]')) || ['sort', 'display'].includes(words[0]);
}

function wordsOf(name: string): string[] {
  return name
    .replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2')
    .toLowerCase()
    .split(/[^\p{L}]+/u)
    .filter((word, at) => word !== '' || at === 0);
}

function nounsOf(table: string): string[] {
  return wordsOf(table)
    .filter((word, at) => word !== 'entity' || at === 0)
    .map(singular);
}

/** Shortens a word so that its singular and plural are the same, as `category` and `categories`. */
function singular(word: string): string {
  return word.replace(/ies$/, 'y').replace(/[es]+$/, '');
}
