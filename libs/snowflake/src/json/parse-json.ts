import { MAX_ID } from '../id/to-id.js';

/** Says whether a whole number of 16 to 19 digits is to become a string. */
export type QuoteRule = (digits: string) => boolean;

/** Most JSON has no long number outside quotes, and this finds that out quickly. */
const LONG_NUMBER = /[^"\d]\d{16}|^\d{16}/;
/**
 * An escape, a quote, or a long number that has no sign, fraction or exponent and is not a key.
 * Strings are not matched whole, because a very long one would overflow the engine's stack.
 */
const TOKEN = /\\.|"|(?<![\d.eE+-])[1-9]\d{15,18}(?![\d.eE]|\s*:)/g;

/**
 * Like `JSON.parse`, but a whole number from 2^53 to 2^63 − 1 becomes a string, so that no ID is
 * rounded.
 */
export function parseJson(text: string): unknown {
  return JSON.parse(quoteNumbers(text, isLargeId));
}

export function isLargeId(digits: string): boolean {
  return !Number.isSafeInteger(Number(digits)) && BigInt(digits) <= MAX_ID;
}

/** The rule for stored JSON. It never holds for a number that JavaScript wrote, such as 1e16. */
export function losesDigits(digits: string): boolean {
  return isLargeId(digits) && String(Number(digits)) !== digits;
}

export function quoteNumbers(json: string, shouldQuote: QuoteRule): string {
  if (!LONG_NUMBER.test(json)) return json;
  let inString = false;
  return json.replace(TOKEN, (token) => {
    if (token === '"') inString = !inString;
    else if (!inString && token[0] !== '\\' && shouldQuote(token)) return `"${token}"`;
    return token;
  });
}
