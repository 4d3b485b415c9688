import { invalidArgument, invalidOption, SnowflakeError } from '../id/error.js';
import { highHalf, loadBigInt, loadDecimal, lowHalf } from '../id/halves.js';
import { toId } from '../id/to-id.js';
import {
  BLOCK_DIGITS,
  BLOCK_PATTERN,
  PREFIX_PATTERN,
  readDigits,
  writeDigits,
} from './block-text.js';
import { type Ciphers, createCiphers } from './ciphers.js';

export interface OpaqueIdOptions {
  /**
   * Names the kind of ID, and each kind has a key of its own. It is 1 to 63 lower-case letters,
   * which may have underscores between them.
   */
  prefix: string;
  /** At least 32 characters, or a function that gives them at first use. A new one changes every ID. */
  secret: string | (() => string | undefined);
}

/** One kind of opaque ID. These texts end up in links, so their format never changes. */
export interface OpaqueId {
  readonly prefix: string;
  /** @internal The form of the text. Only `parse` can tell whether such a text is an ID. */
  readonly pattern: RegExp;
  readonly encode: (id: bigint | string) => string;
  /** Takes only the exact text that `encode` gave, and throws `INVALID_ID` for all else. */
  readonly parse: (text: string) => bigint;
  /** @internal Many IDs at once are several times as fast, since they share calls of `node:crypto`. */
  readonly encodeAll: (ids: (bigint | string)[]) => string[];
  /** @internal */
  readonly parseAll: (texts: string[]) => bigint[];
}

/** The texts of one batch are slices of one string, and any of them keeps all of it in memory. */
const BATCH = 128;
/** Scratch memory. Each block of 16 bytes holds an ID and 8 zero bytes, or their encrypted form. */
const blocks = new Uint8Array(BATCH * 16);
const view = new DataView(blocks.buffer);
/** A view of the first blocks for each count, since making one for each call would be slow. */
const firstBlocks = Array.from({ length: BATCH + 1 }, (_, count) => blocks.subarray(0, count * 16));

/**
 * Defines one kind of opaque ID: an encrypted ID, which shows nothing and cannot be guessed.
 *
 * @example
 * export const OrderId = opaqueId({ prefix: 'ord', secret: () => process.env.ID_SECRET });
 * OrderId.parse(OrderId.encode(7n)); // 7n
 */
export function opaqueId({ prefix, secret }: OpaqueIdOptions): OpaqueId {
  if (typeof prefix !== 'string' || !new RegExp(`^${PREFIX_PATTERN}$`).test(prefix)) {
    // The value is not quoted, in case it is the secret in the wrong place.
    const message =
      'The `prefix` of an opaque ID must be 1 to 63 lower-case letters, like "ord". It may have underscores between them.';
    throw invalidOption(message);
  }
  const pattern = new RegExp(`^${prefix}_${BLOCK_PATTERN}$`);
  const length = prefix.length + 1 + BLOCK_DIGITS;
  const letters = Buffer.from(`${prefix}_`.padEnd(length).repeat(BATCH));
  let known = typeof secret === 'function' ? undefined : createCiphers(prefix, secret);
  const ciphers = (): Ciphers => (known ??= createCiphers(prefix, (secret as () => unknown)()));

  function encodeAll(ids: (bigint | string)[]): string[] {
    const { cipher } = ciphers();
    const encoded: string[] = [];
    for (let first = 0; first < ids.length; first += BATCH) {
      const count = Math.min(BATCH, ids.length - first);
      for (let at = 0; at < count; at++) writeBlock(ids[first + at], at * 16, prefix);
      const encrypted = cipher.update(firstBlocks[count]);
      for (let at = 0; at < count; at++)
        writeDigits(encrypted, at * 16, letters, (at + 1) * length);
      const all = letters.toString('latin1', 0, count * length);
      for (let at = 0; at < count; at++) encoded.push(all.slice(at * length, (at + 1) * length));
    }
    return encoded;
  }

  function parseAll(texts: string[]): bigint[] {
    const { decipher } = ciphers();
    const ids: bigint[] = [];
    for (let first = 0; first < texts.length; first += BATCH) {
      const count = Math.min(BATCH, texts.length - first);
      for (let at = 0; at < count; at++) {
        const text = texts[first + at];
        if (typeof text !== 'string' || !pattern.test(text)) throw notIssued(prefix);
        readDigits(text, blocks, at * 16);
      }
      blocks.set(decipher.update(firstBlocks[count]));
      for (let start = 0; start < count * 16; start += 16) {
        // Any other text gives random bits, of which these 65 would all have to be zero.
        const zeros =
          (blocks[start] >>> 7) | view.getUint32(start + 8) | view.getUint32(start + 12);
        if (zeros !== 0) throw notIssued(prefix);
        ids.push(view.getBigUint64(start));
      }
    }
    return ids;
  }

  const encode = (id: bigint | string): string => encodeAll([id])[0];
  const parse = (text: string): bigint => parseAll([text])[0];
  return Object.freeze({ prefix, pattern, encode, parse, encodeAll, parseAll });
}

function writeBlock(id: unknown, start: number, prefix: string): void {
  // The database gives digits, and this reads them without making a bigint.
  const isLoaded = typeof id === 'string' && loadDecimal(id) && highHalf() < 2 ** 31;
  if (!isLoaded) loadBigInt(toIdUnquoted(id, prefix));
  view.setUint32(start, highHalf());
  view.setUint32(start + 4, lowHalf());
  view.setBigUint64(start + 8, 0n);
}

function notIssued(prefix: string): SnowflakeError {
  return new SnowflakeError(
    'INVALID_ID',
    `The value is not an ID of this kind. Give it exactly as it was issued: "${prefix}_" and ${BLOCK_DIGITS} lower-case letters and digits.`,
  );
}

/** The error of `toId` quotes the value, and would reach the client in a 400. */
function toIdUnquoted(value: unknown, prefix: string): bigint {
  try {
    return toId(value);
  } catch {
    throw invalidArgument(
      `The opaque ID "${prefix}" cannot encode this ${typeof value}. Give the plain ID, from 0 to 2^63 - 1, as a bigint or decimal text.`,
    );
  }
}
