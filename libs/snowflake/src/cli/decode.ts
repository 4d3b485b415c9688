import { pipeline } from 'node:stream';
import { invalidArgument, SnowflakeError } from '../id/error.js';
import { Doubts } from './doubts.js';
import { readLines } from './lines.js';
import { toPlainId } from './opaque.js';
import { complaint, describeId, type Format, print, write } from './output.js';
import { unwrapId } from './pasted-id.js';

interface Source {
  /** What an error calls one entry. */
  unit: 'argument' | 'line' | 'row';
  /** An entry is the text of an ID, or the reason why its row could not be read. */
  batches: AsyncIterable<(string | SnowflakeError)[]> | string[][];
}

/** A link can end in `.csv` too, so text with as many digits as an ID is not a file name. */
const FILE_NAME = /^(?!.*\d{12}).+\.(csv|tsv|txt)$/i;

/** Decodes the arguments or, with none, standard input. A bad ID does not stop the rest. */
export async function decode(ids: string[], format: Format, column?: string): Promise<void> {
  const { unit, batches } = await openSource(ids, column);
  const doubts = new Doubts(format.layout);
  let position = 0;
  for await (const batch of batches) {
    const results: string[] = [];
    let complaints = '';
    for (const entry of batch) {
      position++;
      try {
        if (typeof entry !== 'string') throw entry;
        const id = toPlainId(unwrapId(entry, doubts.lowestLikelyId));
        // An empty argument is probably an unset shell variable, so it is reported, not skipped.
        if (id === '' && (unit !== 'argument' || entry.trim() !== '')) continue;
        results.push(describeId(id, format));
        doubts.noteId(id);
      } catch (error) {
        if (!(error instanceof SnowflakeError)) throw error;
        if (unit === 'line') doubts.refuseTable(entry as string);
        complaints += complaint(`${unit} ${position}: ${error.message}`);
        process.exitCode = 1;
      }
    }
    await Promise.all([print(results), write(process.stderr, complaints)]);
  }
  await write(process.stderr, doubts.warnings().map(complaint).join(''));
}

async function openSource(ids: string[], column?: string): Promise<Source> {
  if (ids.length === 1 && FILE_NAME.test(ids[0]) && column === undefined) {
    throw invalidArgument(
      'decode reads files from standard input. Give the file as in: decode < ids.txt',
    );
  }
  if (ids.length > 1 || (ids.length === 1 && ids[0] !== '-')) {
    if (column === undefined) return { unit: 'argument', batches: [ids] };
    throw invalidArgument(
      '--column reads standard input. Give the file as in: decode --column post_id < export.csv',
    );
  }
  // The two libraries are loaded only when needed, so that the other commands start sooner.
  const { DecodeStream } = await import('encoding-sniffer');
  // The text is UTF-8, unless a byte order mark in its first three bytes says otherwise.
  const text = new DecodeStream({ transportLayerEncodingLabel: 'utf-8', maxBytes: 3 });
  // An error in reading reaches whoever iterates over `text`.
  pipeline(process.stdin, text, () => {});
  if (column === undefined) return { unit: 'line', batches: readLines(text) };
  const { readColumn } = await import('./column.js');
  return { unit: 'row', batches: readColumn(text, column) };
}
