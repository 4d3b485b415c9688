import { invalidArgument } from './error.js';
import { highHalf, loadBigInt, lowHalf } from './halves.js';
import { show } from './show.js';
import { invalidId, MAX_ID, MAX_TEXT_LENGTH, toId } from './to-id.js';

export type Encoding =
  'decimal' | `base${2 | 32 | 36 | 58 | 62 | 64}` | 'hex' | 'crockford' | 'bytes';

interface Codec {
  write(id: bigint): string | Uint8Array;
  /** Undefined if the input is not in this encoding. */
  read(input: unknown): bigint | undefined;
  /** Describes valid input, for the error message "<encoding> is …". */
  form: string;
}

const DIGITS = '0123456789';
const LOWER = 'abcdefghijklmnopqrstuvwxyz';
const UPPER = LOWER.toUpperCase();

/** The digits of Crockford's base 32. */
export const CROCKFORD = DIGITS + UPPER.replace(/[ILOU]/g, '');

const PADDED_BASE64 = /^([A-Za-z\d+/]{4})*([A-Za-z\d+/]{2}==|[A-Za-z\d+/]{3}=)?$/;

const CODECS: Record<Encoding, Codec> = {
  decimal: { write: String, read: toId, form: 'the digits 0 to 9' },
  base2: radix(2),
  hex: radix(16),
  base32: positional('ybndrfg8ejkmcpqxot1uwisza345h769'),
  base36: radix(36),
  base58: positional((DIGITS + LOWER + UPPER).replace(/[0lIO]/g, '')),
  // The digits are in ASCII order and the width is fixed, so that the text sorts as the IDs do.
  base62: padded(positional(DIGITS + UPPER + LOWER), 11),
  base64: { write: toBase64, read: fromBase64, form: 'the padded Base64 of the decimal digits' },
  // The text of a TSID. O is read as 0, and I and L as 1.
  crockford: inEitherCase(padded(positional(CROCKFORD), 13), (text) =>
    text.toUpperCase().replace(/O/g, '0').replace(/[IL]/g, '1'),
  ),
  bytes: { write: toBytes, read: fromBytes, form: 'a Uint8Array of 8 bytes, big-endian' },
};

export function encode(id: bigint | string, encoding: 'bytes'): Uint8Array;
export function encode(id: bigint | string, encoding: Exclude<Encoding, 'bytes'>): string;
export function encode(id: bigint | string, encoding: Encoding): string | Uint8Array;
export function encode(id: bigint | string, encoding: Encoding): string | Uint8Array {
  return codecOf(encoding).write(toId(id));
}

/**
 * The reverse of `encode`. Refuses empty text, characters outside the encoding, and values that are
 * too large for an ID.
 */
export function parse(input: string | Uint8Array, encoding: Encoding = 'decimal'): bigint {
  const codec = codecOf(encoding);
  if (typeof input === 'string' && (input === '' || input.length > MAX_TEXT_LENGTH)) {
    throw invalidId(input, input === '' ? 'it is empty' : 'it is too long');
  }
  const id = codec.read(input);
  if (id === undefined) throw invalidId(input, `${encoding} is ${codec.form}`);
  if (id > MAX_ID) throw invalidId(input, `as ${encoding} it is above ${MAX_ID}, so too large`);
  return id;
}

function codecOf(encoding: Encoding): Codec {
  if (Object.hasOwn(CODECS, encoding)) return CODECS[encoding];
  throw invalidArgument(
    `There is no encoding ${show(encoding)}. Use one of: ${Object.keys(CODECS).join(', ')}.`,
  );
}

function positional(alphabet: string): Codec {
  const base = BigInt(alphabet.length);
  const values = new Map(Array.from(alphabet, (digit, value) => [digit, BigInt(value)]));
  return {
    form: `text made of the characters ${alphabet}`,
    write(id) {
      let text = '';
      for (let rest = id; rest > 0n; rest /= base) text = alphabet[Number(rest % base)] + text;
      return text || alphabet[0];
    },
    read(input) {
      if (typeof input !== 'string') return undefined;
      let id = 0n;
      for (const digit of input) {
        const value = values.get(digit);
        if (value === undefined) return undefined;
        id = id * base + value;
      }
      return id;
    },
  };
}

/** The encoding that `toString(base)` writes. Letters are read in either case. */
function radix(base: number): Codec {
  const codec = positional((DIGITS + LOWER).slice(0, base));
  return { ...inEitherCase(codec, (text) => text.toLowerCase()), write: (id) => id.toString(base) };
}

function padded(codec: Codec, width: number): Codec {
  return {
    form: `${codec.form}, exactly ${width} long`,
    write: (id) => (codec.write(id) as string).padStart(width, '0'),
    read: (input) =>
      typeof input === 'string' && input.length === width ? codec.read(input) : undefined,
  };
}

/** Refuses text that is not ASCII, since a change of case could turn it into valid text. */
function inEitherCase(codec: Codec, normalise: (text: string) => string): Codec {
  return {
    ...codec,
    read: (input) =>
      typeof input === 'string' && /^\w+$/.test(input) ? codec.read(normalise(input)) : undefined,
  };
}

function toBase64(id: bigint | string): string {
  return btoa(String(id));
}

function fromBase64(input: unknown): bigint | undefined {
  if (typeof input !== 'string' || !PADDED_BASE64.test(input)) return undefined;
  const digits = atob(input);
  // The last character has spare bits that must be zero. Encoding again shows whether they were.
  return /^\d+$/.test(digits) && toBase64(digits) === input ? BigInt(digits) : undefined;
}

/** Writes byte by byte. A DataView is far slower, since it moves the array out of the heap. */
function toBytes(id: bigint): Uint8Array {
  loadBigInt(id);
  const bytes = new Uint8Array(8);
  for (let index = 0; index < 4; index++) {
    bytes[index] = highHalf() >>> (24 - 8 * index);
    bytes[index + 4] = lowHalf() >>> (24 - 8 * index);
  }
  return bytes;
}

function fromBytes(input: unknown): bigint | undefined {
  if (!ArrayBuffer.isView(input) || input.byteLength !== 8) return undefined;
  return new DataView(input.buffer, input.byteOffset, 8).getBigUint64(0);
}
