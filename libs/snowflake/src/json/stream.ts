import { Readable } from 'node:stream';
import { convertBody } from './body.js';
import { isObject } from './schema-types.js';

type Stream = AsyncIterable<unknown> & Partial<Readable & ReadableStream>;

/** Converts what a stream yields: the body itself, or the stream in an envelope like `{ data }`. */
export function convertStreams(body: unknown): unknown {
  if (isStream(body)) return convertStream(body);
  if (!isObject(body) || body.constructor?.name !== 'Object') return body;
  const key = Object.keys(body).find((name) => isStream(body[name]));
  return key ? { ...body, [key]: convertStream(body[key] as Stream) } : body;
}

function isStream(value: unknown): value is Stream {
  return isObject(value) && Symbol.asyncIterator in value;
}

function convertStream(stream: Stream): unknown {
  // Bytes need nothing, and a stream that was read already is for the server to refuse.
  const wasRead = stream.locked || Readable.isDisturbed(stream as Readable);
  if (wasRead || stream.readableObjectMode === false) return stream;
  if (stream.pipeThrough) {
    return stream.pipeThrough(
      new TransformStream({ transform: (chunk, output) => output.enqueue(convertBody(chunk)) }),
    );
  }
  // Only its iterator changes, since a server may also pipe it, destroy it or write it as JSON.
  return new Proxy(stream, {
    get(_, key) {
      if (key === Symbol.asyncIterator) return () => convertChunks(stream[Symbol.asyncIterator]());
      const value: unknown = Reflect.get(stream, key);
      return typeof value === 'function' ? value.bind(stream) : value;
    },
  });
}

/** Not a generator, whose return() would wait for a chunk that an idle source never yields. */
function convertChunks(source: AsyncIterator<unknown>): AsyncIterator<unknown> {
  return {
    async next() {
      const result = await source.next();
      return result.done ? result : { value: convertBody(result.value) };
    },
    return: source.return?.bind(source),
  };
}
