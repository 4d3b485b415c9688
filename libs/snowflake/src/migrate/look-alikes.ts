// Guesses which columns hold a key's values although no foreign key says so.
import type { TableColumn } from './columns.js';

const REFERENCE_ENDINGS = ['id', 'ids', 'uuid', 'uuids', 'by', 'pid', 'uid'];

/**
 * Columns of these types that are named like a reference, unless the name points at a table that
 * is not being moved. So `owner_id` and `created_by` are listed for any table, and `product_id`
 * is not listed for `orders` if there is a table `products`.
 */
export function lookAlikes<Column extends TableColumn>(
  all: Column[],
  moved: Column[],
  couldRefer: (column: Column) => boolean,
): Column[] {
  const isMoved = new Set(moved);
  const movedKeys = moved.filter((column) => column.keyPosition !== null);
  const movedNouns = new Set(movedKeys.map(({ rawTable }) => nounOf(wordsOf(rawTable))));
  const allNouns = new Set(all.map(({ rawTable }) => nounOf(wordsOf(rawTable))));
  const withLongKey = new Set(all.filter((it) => it.keyPosition === 1).map((it) => it.table));

  return all.filter((column) => {
    if (!couldRefer(column) || isMoved.has(column) || column.isInherited) return false;
    // In a history table, the key (id, version) holds the id of another table.
    const isOwnId =
      column.rawName === 'id' && (column.default !== null || !withLongKey.has(column.table));
    const isOwnKey = column.keyPosition !== null && (isOwnId || column.isCounter);
    if (isOwnKey || column.refersTo.length > 0 || column.rawName === 'legacy_id') return false;

    const words = wordsOf(column.rawName);
    const hasEnding = REFERENCE_ENDINGS.includes(words.at(-1)!);
    // An unquoted orderId is stored as orderid.
    const stem = nounOf(hasEnding ? words.slice(0, -1) : [words.at(-1)!.replace(/ids?$/, '')]);
    const noun = stem === 'parent' ? nounOf(wordsOf(column.rawTable)) : stem;
    const { isUuid } = column;
    if (!hasEnding && !isUuid && !/ids?$/.test(column.rawName)) return false;
    if (movedNouns.has(noun)) return true;
    return (hasEnding || isUuid) && !allNouns.has(noun);
  });
}

function wordsOf(name: string): string[] {
  return name
    .replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2')
    .toLowerCase()
    .split(/[^\p{L}]+/u)
    .filter((word, at) => word !== '' || at === 0);
}

/** The last word, cut so that singular and plural are the same: `sys_categories` and `category`. */
function nounOf(words: string[]): string {
  const word = words.findLast((it) => it !== 'entity') ?? '';
  return word.replace(/ies$/, 'y').replace(/[es]+$/, '');
}
