export const MAX_LINE_LENGTH = 1000;

/**
 * The lines of a stream, a chunk's worth at a time. A line that passes the limit is given at once,
 * as far as it was read, and its rest is dropped; `node:readline` would keep all of it in memory.
 */
export async function* readLines(chunks: AsyncIterable<string>): AsyncGenerator<string[]> {
  let unfinished = '';
  let dropping = false;
  let afterReturn = false;
  for await (const chunk of chunks) {
    const text = afterReturn && chunk.startsWith('\n') ? chunk.slice(1) : chunk;
    afterReturn = chunk.endsWith('\r');
    const lines = (unfinished + text).split(/\r\n?|\n/);
    if (dropping) lines.shift();
    if (lines.length === 0) continue;
    dropping = lines.at(-1)!.length > MAX_LINE_LENGTH;
    unfinished = dropping ? '' : lines.pop()!;
    yield lines;
  }
  if (unfinished !== '') yield [unfinished];
}
