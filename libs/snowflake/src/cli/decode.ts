import { SnowflakeError } from '../id/error.js';
import { readLines } from './lines.js';
import { complaint, describeId, type Format, print, write } from './output.js';
import { unwrapId } from './pasted-id.js';

/** Decodes the arguments or, with none, standard input. A bad ID does not stop the rest. */
export async function decode(ids: string[], format: Format): Promise<void> {
  const fromInput = ids.length === 0 || (ids.length === 1 && ids[0] === '-');
  const batches = fromInput ? readLines(process.stdin.setEncoding('utf8')) : [ids];
  let position = 0;
  for await (const batch of batches) {
    const results: string[] = [];
    let complaints = '';
    for (const pasted of batch) {
      position++;
      try {
        const id = unwrapId(pasted);
        // An empty argument is more likely an unset variable than a blank line.
        if (id !== '' || (!fromInput && pasted.trim() === '')) results.push(describeId(id, format));
      } catch (error) {
        if (!(error instanceof SnowflakeError)) throw error;
        complaints += complaint(`${fromInput ? 'line' : 'argument'} ${position}: ${error.message}`);
        process.exitCode = 1;
      }
    }
    await Promise.all([print(results), write(process.stderr, complaints)]);
  }
}
