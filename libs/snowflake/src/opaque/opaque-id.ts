import { SnowflakeError } from '../id/error.js';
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
  /** 1 to 63 lower-case letters, which may have underscores between them. It names the kind of ID, and each kind has a key of its own. */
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
  /** @internal Encodes many IDs several times as fast, since most of the cost is one call of `node:crypto`. */
  readonly encodeAll: (ids: (bigint | string)[]) => string[];
  /** Takes only the exact text that `encode` gave, and throws `INVALID_ID` for all else. */
  readonly parse: (text: string) => bigint;
}

/** Scratch memory for one block. */
const block = new Uint8Array(16);
const blockView = new DataView(block.buffer);

/** The texts of one batch are slices of one string, and any of them keeps all of it in memory. */
const BATCH = 128;
/** The second half of each block stays zero. */
const batch = new Uint8Array(BATCH * 16);
const batchView = new DataView(batch.buffer);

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
    throw new SnowflakeError('INVALID_OPTION', message);
  }
  const pattern = new RegExp(`^${prefix}_${BLOCK_PATTERN}$`);
  const length = prefix.length + 1 + BLOCK_DIGITS;
  const texts = Buffer.from(`${prefix}_`.padEnd(length).repeat(BATCH));
  let known = typeof secret === 'function' ? undefined : createCiphers(prefix, secret);
  const ciphers = (): Ciphers => (known ??= createCiphers(prefix, (secret as () => unknown)()));

  function encode(id: bigint | string): string {
    const { cipher } = ciphers();
    blockView.setBigUint64(0, toIdUnquoted(id, prefix));
    blockView.setBigUint64(8, 0n);
    writeDigits(cipher.update(block), 0, texts, length);
    return texts.toString('latin1', 0, length);
  }

  function encodeAll(ids: (bigint | string)[]): string[] {
    const encoded: string[] = [];
    for (let first = 0; first < ids.length; first += BATCH) {
      const count = Math.min(BATCH, ids.length - first);
      for (let at = 0; at < count; at++) {
        batchView.setBigUint64(at * 16, toIdUnquoted(ids[first + at], prefix));
      }
      const blocks = ciphers().cipher.update(batch.subarray(0, count * 16));
      for (let at = 0; at < count; at++) writeDigits(blocks, at * 16, texts, (at + 1) * length);
      const all = texts.toString('latin1', 0, count * length);
      for (let at = 0; at < count; at++) encoded.push(all.slice(at * length, (at + 1) * length));
    }
    return encoded;
  }

  function parse(text: string): bigint {
    const { decipher } = ciphers();
    if (typeof text === 'string' && pattern.test(text)) {
      readDigits(text, block);
      block.set(decipher.update(block));
      // Any other text gives random bits, of which these 65 would all have to be zero.
      const zeros = (block[0] >>> 7) | blockView.getUint32(8) | blockView.getUint32(12);
      if (zeros === 0) return blockView.getBigUint64(0);
    }
    throw new SnowflakeError(
      'INVALID_ID',
      `The value is not an ID of this kind. Give it exactly as it was issued: "${prefix}_" and ${BLOCK_DIGITS} lower-case letters and digits.`,
    );
  }

  return Object.freeze({ prefix, pattern, encode, encodeAll, parse });
}

/** The error of `toId` quotes the value, and would reach the client in a 400. */
function toIdUnquoted(value: unknown, prefix: string): bigint {
  try {
    return toId(value);
  } catch {
    throw new SnowflakeError(
      'INVALID_ARGUMENT',
      `The opaque ID "${prefix}" cannot encode this ${typeof value}. Give the plain ID, from 0 to 2^63 - 1, as a bigint or decimal text.`,
    );
  }
}
