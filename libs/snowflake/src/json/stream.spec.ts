import { Readable } from 'node:stream';
import { expect, it } from '@jest/globals';
import { convertStreams } from './stream.js';

it('leaves alone a stream of bytes, and a stream that is already being read', () => {
  const started = Readable.from([1n, 2n]);
  started.push(0n);
  started.read();
  const locked = new ReadableStream();
  locked.getReader();
  for (const stream of [new Readable(), started, locked]) {
    expect(convertStreams(stream)).toBe(stream);
  }
});

it('calls the methods of a source on the source itself', async () => {
  class Rows {
    #closed = false;
    isClosed() {
      return this.#closed;
    }
    [Symbol.asyncIterator]() {
      return this;
    }
    async next() {
      return { value: { id: 1n } };
    }
    async return() {
      this.#closed = true;
      return { done: true };
    }
  }
  const rows = convertStreams(new Rows()) as any;
  for await (const row of rows) {
    expect(row).toEqual({ id: '1' });
    break;
  }
  expect(rows.isClosed()).toBe(true);
});
