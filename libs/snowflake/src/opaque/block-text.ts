/** A block of 16 bytes as 26 digits of base 32, high digit first. The first digit has 3 bits. */
import { CROCKFORD } from '../id/encoding.js';

export const PREFIX_PATTERN = '[a-z](?:[a-z_]{0,61}[a-z])?';
export const BLOCK_PATTERN = '[0-7][0-9a-hjkmnp-tv-z]{25}';
export const BLOCK_DIGITS = 26;

const CODES = Buffer.from(CROCKFORD.toLowerCase());
const VALUES = Uint8Array.from({ length: 128 }, (_, code) => CODES.indexOf(code));

/** Writes the digits of the block that begins at `start` into `text`, so that they stop at `end`. */
export function writeDigits(
  blocks: Uint8Array,
  start: number,
  text: Uint8Array,
  end: number,
): void {
  const first = end - BLOCK_DIGITS;
  text[first] = CODES[blocks[start] >>> 5];
  text[first + 1] = CODES[blocks[start] & 31];
  // The other 15 bytes make three groups of 40 bits, and each half of a group gives four digits.
  for (let at = start + 1, place = first + 2; place < end; at += 5, place += 8) {
    writeFour((blocks[at] << 12) | (blocks[at + 1] << 4) | (blocks[at + 2] >>> 4), text, place);
    writeFour((blocks[at + 2] << 16) | (blocks[at + 3] << 8) | blocks[at + 4], text, place + 4);
  }
}

/** Writes the lowest 20 bits as four digits. */
function writeFour(bits: number, text: Uint8Array, place: number): void {
  text[place] = CODES[(bits >>> 15) & 31];
  text[place + 1] = CODES[(bits >>> 10) & 31];
  text[place + 2] = CODES[(bits >>> 5) & 31];
  text[place + 3] = CODES[bits & 31];
}

/** Reads the digits at the end of `text`, which must match `BLOCK_PATTERN`, into one block. */
export function readDigits(text: string, blocks: Uint8Array, start: number): void {
  let place = text.length - BLOCK_DIGITS;
  let bits = 0;
  let spare = -2;
  for (let index = start; index < start + 16; index++) {
    for (; spare < 8; spare += 5) bits = (bits << 5) | VALUES[text.charCodeAt(place++)];
    spare -= 8;
    blocks[index] = bits >>> spare;
  }
}
