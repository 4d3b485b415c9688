// Finds names in SQL without parsing it. A name counts as found if all of its words are there.
import { groupBy } from '../columns.js';

/** SQL in a form that simple patterns can match: lower case, unquoted, and with ASCII words. */
export function simplified(sql: string): string {
  return (
    sql
      .toLowerCase()
      // Only a line that is all comment can be told from a string without parsing.
      .replace(/^[ \t]*--.*/gm, '')
      // TypeORM's default name for a table of orders is "order".
      .replace(/\b(order|group)\s+by\b/g, '$1_by')
      .replace(/["`]?\.["`]?/g, '.')
      .replace(/["`]/g, ' ')
      .replace(/(?!\w)\p{L}/gu, (letter) => `u${letter.codePointAt(0)}`)
  );
}

export function wordsOf(sql: string): string[] {
  return simplified(sql).match(/\w+/g) ?? [''];
}

/** Makes a function that gives the items whose names are in a text. */
export function finderOf<Item>(
  items: Item[],
  nameOf: (item: Item) => string,
): (text: string) => Item[] {
  const names = items.map((item) => ({ item, words: wordsOf(nameOf(item)) }));
  const byFirstWord = groupBy(names, ({ words }) => words[0]);
  return (text) => {
    // A name with no letter or digit has only the empty word, so it is found in every text.
    const present = new Set(['', ...wordsOf(text)]);
    return [...present]
      .flatMap((word) => byFirstWord.get(word) ?? [])
      .filter(({ words }) => words.every((word) => present.has(word)))
      .map(({ item }) => item);
  };
}
