import { Readable } from 'node:stream';
import { stringifyBigints } from './stringify-bigints.js';

/** For the places where Nest writes a string as it is: there, a bare ID must keep its quotes. */
export function convertBody(body: unknown): unknown {
  const converted = stringifyBigints(body);
  const becameString = converted !== body && typeof converted === 'string';
  return becameString ? { toJSON: () => converted } : converted;
}

export function convertServerSentEvent(event: unknown): unknown {
  if (typeof event !== 'object' || event === null) return convertBareEvent(event);
  // Named one by one, since they may be getters of a class.
  const { type, id, retry, comment, data } = event as Record<string, unknown>;
  return { type, id: stringifyBigints(id), retry, comment, data: convertBody(data) };
}

function convertBareEvent(data: unknown): unknown {
  return typeof data === 'bigint' ? { data: convertBody(data) } : data;
}

export function isStream(body: unknown): body is AsyncIterable<unknown> {
  return typeof body === 'object' && body !== null && Symbol.asyncIterator in body;
}

/** Converts each object that a stream yields, which Nest then writes as a line of JSON. */
export function convertStream(body: unknown): unknown {
  if (!isStream(body)) return body;
  const stream = body as Readable & Partial<ReadableStream>;
  // Bytes need nothing, and a stream that was read already is for Nest to refuse.
  if (stream.readableObjectMode === false || stream.locked || Readable.isDisturbed(stream)) {
    return body;
  }
  if (stream.pipeThrough) {
    return stream.pipeThrough(
      new TransformStream({ transform: (chunk, output) => output.enqueue(convertBody(chunk)) }),
    );
  }

  // Not a generator, whose return() would wait for a chunk that an idle source never yields.
  const source = body[Symbol.asyncIterator]();
  const converted: AsyncIterableIterator<unknown> = {
    [Symbol.asyncIterator]: () => converted,
    async next() {
      const result = await source.next();
      try {
        return result.done ? result : { value: convertBody(result.value) };
      } catch (error) {
        await converted.return?.();
        throw error;
      }
    },
    async return() {
      stream.destroy?.();
      await source.return?.();
      return { done: true, value: undefined };
    },
  };
  return converted;
}
