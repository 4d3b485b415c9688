import { invalidArgument } from '../id/error.js';
import type { Layout } from '../id/layout.js';

const HOUR_MS = 3_600_000;
/** A spreadsheet keeps this many digits of a number, and writes zeros for the rest. */
const SPREADSHEET_DIGITS = 15;
/** The warning about spreadsheets needs this many zeros over all IDs. Fewer may be chance. */
const MIN_ZEROS = 4;
const HAS_CELLS = /[^\s,;][ ]*[,;\t]+[ ]*[^\s,;]/;

/** Watches what `decode` reads, for signs that the input is not what the user takes it for. */
export class Doubts {
  /** A number below this is from the layout's first hour, so it is probably not an ID. */
  readonly lowestLikelyId: bigint;
  readonly #lowestLikelyLength: number;
  #anyId = false;
  #sawHeader = false;
  #counter: string | undefined;
  #longIds = 0;
  #roundIds = 0;
  #zeros = 0;

  constructor(layout: Layout) {
    this.lowestLikelyId = layout.minIdAt(new Date(layout.epoch + HOUR_MS));
    this.#lowestLikelyLength = String(this.lowestLikelyId).length;
  }

  noteId(id: string): void {
    this.#anyId = true;
    // The length is checked first, since making a bigint of every ID would be slow.
    const maybeLow = id.length <= this.#lowestLikelyLength || id.startsWith('0');
    if (maybeLow && BigInt(id) < this.lowestLikelyId) this.#counter ??= id;

    const extraDigits = id.length - SPREADSHEET_DIGITS;
    // One zero says too little: every fifth ID with sequence 0 ends in one.
    if (extraDigits < 2) return;
    this.#longIds++;
    if (!id.endsWith('00') || Number(id.slice(SPREADSHEET_DIGITS)) !== 0) return;
    this.#roundIds++;
    this.#zeros += extraDigits;
  }

  /** Called for each bad line. Throws if the input starts with a header and a row of cells. */
  refuseTable(line: string): void {
    if (this.#anyId || !HAS_CELLS.test(line)) return;
    if (this.#sawHeader) {
      throw invalidArgument(
        'The input looks like a table. Name the column that holds the IDs, with --column <name>.',
      );
    }
    this.#sawHeader = /\p{L}{2}/u.test(line);
  }

  /** At most one warning of each kind, however many IDs it concerns. */
  warnings(): string[] {
    const warnings = [];
    if (this.#counter !== undefined) {
      warnings.push(
        `warning: ${this.#counter} looks like a counter, or an ID of another layout, so its time means nothing. See --layout and --epoch.`,
      );
    }
    // Some true IDs end in zeros too, so the warning comes only if most of them do.
    if (this.#zeros >= MIN_ZEROS && this.#roundIds > this.#longIds / 2) {
      warnings.push(
        `warning: ${this.#roundIds} of ${this.#longIds} long IDs have only zeros after the 15th digit. If a spreadsheet rounded them, the worker and sequence are wrong. Copy them from their source as text.`,
      );
    }
    return warnings;
  }
}
