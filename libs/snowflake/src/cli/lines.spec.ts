import { Readable } from 'node:stream';
import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { MAX_LINE_LENGTH, readLines } from './lines.js';

async function linesOf(chunks: Iterable<string>) {
  const lines: string[] = [];
  for await (const batch of readLines(Readable.from(chunks))) lines.push(...batch);
  return lines;
}
const marked = (line: string) => (line.length > MAX_LINE_LENGTH ? 'overlong' : line);

it('finds the same lines wherever the chunks are cut', async () => {
  const piece = fc.constantFrom('1', '23', '\n', '\r', 'x'.repeat(600));
  const anyChunks = fc.array(
    fc.array(piece, { minLength: 1, maxLength: 4 }).map((it) => it.join('')),
  );
  const property = fc.asyncProperty(anyChunks, async (chunks) => {
    const expected = chunks.join('').split(/\r\n|\r|\n/);
    if (expected.at(-1) === '') expected.pop();
    expect((await linesOf(chunks)).map(marked)).toEqual(expected.map(marked));
  });
  await fc.assert(property, { seed: 5, numRuns: 1000 });
});

it('keeps no more of an overlong line than one chunk', async () => {
  const chunk = '9'.repeat(4096);
  expect(await linesOf([...Array(1000).fill(chunk), '\n7'])).toEqual([chunk, '7']);
});
