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
  let place = end - BLOCK_DIGITS;
  let bits = 0;
  let spare = 2;
  for (let index = start; index < start + 16; index++) {
    bits = (bits << 8) | blocks[index];
    for (spare += 8; spare >= 5; spare -= 5) text[place++] = CODES[(bits >>> (spare - 5)) & 31];
  }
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
