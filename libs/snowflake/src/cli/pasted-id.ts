import { unescape } from 'node:querystring';
import { invalidId } from '../id/to-id.js';
import { MAX_LINE_LENGTH } from './lines.js';
import { opaqueIdsIn } from './opaque.js';

/** Spaces (a byte order mark is one), quotes, separators, and the `=` of a spreadsheet's ="123". */
const WRAPPING = /[\s\u200b"'`‘’“”,;=[\]]/;
/** A link up to the end of its host. People often leave out the `https://`. */
const LINK_START = /^<?(https?:\/\/[^/?#\s]+|[\w.-]+\.[a-z]+(?=\/))/i;
/** Digits that are not part of a word or a hash. */
const NUMBER = /(?<![a-z\d])\d+(?![a-z\d])/gi;

/**
 * Removes what surrounds an ID that was copied from code, JSON, a spreadsheet or a browser.
 * In a link, a number below `lowestLikelyId` is taken for something else, such as a page number.
 */
export function unwrapId(pasted: string, lowestLikelyId: bigint): string {
  if (pasted.length > MAX_LINE_LENGTH) {
    throw invalidId(pasted, `it is over ${MAX_LINE_LENGTH} characters long. Give one ID a line`);
  }
  if (/^\d*$/.test(pasted)) return pasted;
  let start = 0;
  let end = pasted.length;
  while (start < end && WRAPPING.test(pasted[start])) start++;
  while (start < end && WRAPPING.test(pasted[end - 1])) end--;
  const text = pasted.slice(start, end).replace(/^(\d+)n$/, '$1');
  if (LINK_START.test(text)) return idInLink(text, lowestLikelyId);
  if (/^\d+[\s"',;n]+\d[\d\s"',;n]*$/.test(text)) {
    throw invalidId(text, 'it could be several IDs or grouped digits. Give one plain ID a line');
  }
  return text;
}

function idInLink(link: string, lowestLikelyId: bigint): string {
  // Unescaped first, or the 20 of a %20 would join the digits after it.
  const path = unescape(link.replace(LINK_START, ''));
  const numbers = (path.match(NUMBER) ?? []).filter((number) => BigInt(number) >= lowestLikelyId);
  const ids = [...new Set([...opaqueIdsIn(path), ...numbers])];
  if (ids.length === 1) return ids[0];
  throw invalidId(
    link,
    ids.length === 0
      ? 'the link has no number that is large enough. Give the ID alone'
      : `the link has several that could be one: ${ids.join(', ')}. Give the one you mean`,
  );
}
