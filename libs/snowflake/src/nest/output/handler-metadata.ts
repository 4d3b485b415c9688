// Nest has no public way to ask what kind of handler a method is, so this file reads its metadata.
import { Get, Sse, UseInterceptors } from '@nestjs/common';
import { unsupportedVersion } from '../../id/unsupported.js';

const HANDLER_TYPE = 'microservices:handler_type';
const PATTERNS = 'microservices:pattern';
const TRANSPORT = 'microservices:transport';
const MESSAGE_HANDLER = 1;
const EVENT_HANDLER = 2;

const SSE = keyOf('@Sse()', Sse(), keysSetBy(Get()));
/** The key of the list of interceptors on a controller or a handler. */
export const INTERCEPTORS = keyOf('@UseInterceptors()', UseInterceptors());

export function sendsEvents(handler: object): boolean {
  return Reflect.hasOwnMetadata(SSE, handler);
}

/**
 * Whether a microservice sends the handler's result to the caller. It does not for an event or a
 * `@GrpcStreamCall`. At start-up this is asked of every handler, so unknown metadata fails then.
 */
export function sendsReply(handler: object): boolean {
  const read = (key: string): unknown => Reflect.getMetadata(key, handler);
  if (![HANDLER_TYPE, PATTERNS, TRANSPORT].some(read)) return false;
  const [type, patterns] = [HANDLER_TYPE, PATTERNS].map(read);
  if (type === EVENT_HANDLER) return false;
  if (type === MESSAGE_HANDLER && Array.isArray(patterns)) {
    return patterns[0]?.streaming !== 'pt_stream';
  }
  throw unsupportedVersion('Nest', 'the metadata of @MessagePattern()');
}

/** Finds the key that a decorator sets, apart from the keys that it shares with others. */
function keyOf(name: string, decorator: MethodDecorator, shared: unknown[] = []): unknown {
  const key = keysSetBy(decorator).find((it) => !shared.includes(it));
  if (key === undefined) throw unsupportedVersion('Nest', `the metadata of ${name}`);
  return key;
}

function keysSetBy(decorator: MethodDecorator): unknown[] {
  const sample = (): void => {};
  decorator({}, 'sample', { value: sample });
  return Reflect.getMetadataKeys(sample);
}
