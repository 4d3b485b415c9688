import { invalidId } from '../id/to-id.js';
import { MAX_LINE_LENGTH } from './lines.js';

/** Spaces (a byte order mark is one), quotes, separators, and the `=` of a spreadsheet's ="123". */
const WRAPPING = /[\s\u200b"'`‘’“”,;=[\]]/;

/** Removes what surrounds an ID that was copied from code, JSON or a spreadsheet. */
export function unwrapId(pasted: string): string {
  if (pasted.length > MAX_LINE_LENGTH) {
    throw invalidId(pasted, `it is over ${MAX_LINE_LENGTH} characters long. Give one ID a line`);
  }
  if (/^\d*$/.test(pasted)) return pasted;
  let start = 0;
  let end = pasted.length;
  while (start < end && WRAPPING.test(pasted[start])) start++;
  while (start < end && WRAPPING.test(pasted[end - 1])) end--;
  const text = pasted.slice(start, end).replace(/^(\d+)n$/, '$1');
  if (/^\d+[\s"',;n]+\d[\d\s"',;n]*$/.test(text)) {
    throw invalidId(text, 'it could be several IDs or grouped digits. Give one plain ID a line');
  }
  return text;
}
