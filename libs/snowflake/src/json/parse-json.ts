import { MAX_ID } from '../id/to-id.js';

/** Says whether a whole number of 16 to 19 digits is to become a string. */
export type QuoteRule = (digits: string) => boolean;

/** Each digit is spelled out, because V8 then skips through other text four times as fast. */
const SIXTEEN_DIGITS = '[1-9]' + '\\d'.repeat(15);
const STARTS_NUMBER = /(?<![\d.eE+"-]\d{16})/.source;
const ENDS_VALUE = /(?![\d.eE]|\s*:)/.source;
/** A long number that has no sign, fraction or exponent, and is not a key. It may be in a string. */
const LONG_NUMBER = new RegExp(`${SIXTEEN_DIGITS}${STARTS_NUMBER}\\d{0,3}${ENDS_VALUE}`, 'g');
/** The counts are limited, because each repeat takes room on the stack of the regular expression. */
const SOME_STRINGS = /(?:[^"]*"[^"\\]*(?:\\.[^"\\]*){0,100}"){1,100}/y;
const FAR = 1000;

/**
 * Like `JSON.parse`, but a whole number from 2^53 to 2^63 − 1 becomes a string, so that no ID is
 * rounded. Bytes are read as UTF-8.
 *
 * @example
 * parseJson('{"id":1808480519873105921}'); // { id: '1808480519873105921' }
 */
export function parseJson(json: string | Uint8Array): unknown {
  const text = ArrayBuffer.isView(json) ? new TextDecoder().decode(json) : json;
  return JSON.parse(quoteNumbers(text, isLargeId));
}

export function isLargeId(digits: string): boolean {
  return !Number.isSafeInteger(Number(digits)) && BigInt(digits) <= MAX_ID;
}

/** The rule for stored JSON. It never holds for a number that JavaScript wrote, such as 1e16. */
export function losesDigits(digits: string): boolean {
  return isLargeId(digits) && String(Number(digits)) !== digits;
}

/** Strings are followed only as far as the last number that matters, and nothing else is copied. */
export function quoteNumbers(json: string, shouldQuote: QuoteRule): string {
  if (json.search(LONG_NUMBER) < 0) return json;
  let nextString = json.indexOf('"');
  let endOfString = 0;
  return json.replace(LONG_NUMBER, (digits, at: number) => {
    if (at < endOfString || !shouldQuote(digits)) return digits;
    if (nextString >= 0 && at - nextString > FAR) nextString = skipStrings(json, nextString, at);
    while (nextString >= 0 && nextString < at) {
      endOfString = closingQuote(json, nextString);
      nextString = json.indexOf('"', endOfString + 1);
    }
    return at < endOfString ? digits : `"${digits}"`;
  });
}

/** Skips whole strings before `limit`, faster than `closingQuote`. Gives the next opening quote. */
function skipStrings(json: string, opening: number, limit: number): number {
  const before = json.slice(0, limit);
  let end = (SOME_STRINGS.lastIndex = opening);
  while (SOME_STRINGS.test(before)) end = SOME_STRINGS.lastIndex;
  return json.indexOf('"', end);
}

function closingQuote(json: string, opening: number): number {
  for (let at = json.indexOf('"', opening + 1); at >= 0; at = json.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (json[at - 1 - backslashes] === '\\') backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return json.length;
}
