/**
 * All that this package uses of Nest beyond its public API. A global interceptor or filter would
 * not do: it slows every route, is not reached by the microservices of a hybrid app, and runs in
 * an order that the app's imports decide. Each change here affects only the apps that ask for it.
 */
import type { HttpServer, NestInterceptor, PipeTransform } from '@nestjs/common';
import { SSE_METADATA } from '@nestjs/common/constants.js';
import type { ModulesContainer } from '@nestjs/core';
import { ExceptionsHandler } from '@nestjs/core/exceptions/exceptions-handler.js';
import { ContextUtils } from '@nestjs/core/helpers/context-utils.js';
import { InterceptorsContextCreator } from '@nestjs/core/interceptors/interceptors-context-creator.js';
import { RouterResponseController } from '@nestjs/core/router/router-response-controller.js';
import { SnowflakeError } from '../id/error.js';

type Method = (this: Internals, ...args: unknown[]) => unknown;
type Convert = (value: unknown) => unknown;
type PickInterceptor = (handler: object) => NestInterceptor | undefined;
type RequestHook = (request: unknown, response: unknown, done: () => void) => unknown;

interface Internals {
  applicationRef: HttpServer;
  container: { getModules(): ModulesContainer };
}

interface Parameter {
  metatype?: unknown;
  pipes: PipeTransform[];
}

const MESSAGE_PATTERN = 1;

const wrapped = new WeakSet<object>();
const outermost = new WeakSet<NestInterceptor>();
const bigintPipes = new WeakSet<PipeTransform>();
const pickers = new WeakMap<ModulesContainer, PickInterceptor>();
const exceptionConverters = new WeakMap<HttpServer, Convert>();
const streamConverters = new WeakMap<HttpServer, Convert>();

/** Wherever the interceptor is bound, it sees a response after all the others have. */
export function keepOutermost(interceptor: NestInterceptor): void {
  outermost.add(interceptor);
  wrapInterceptorLists();
}

/** Binds an interceptor to some of an app's handlers, on any transport. */
export function bindInterceptor(app: ModulesContainer, pick: PickInterceptor): void {
  pickers.set(app, pick);
  wrapInterceptorLists();
}

/** `@Sse`, `@SubscribeMessage` and `@MessagePattern`. Nothing is sent back for an `@EventPattern`. */
export function bypassesAdapter(handler: object): boolean {
  return (
    Reflect.hasMetadata(SSE_METADATA, handler) ||
    Reflect.hasMetadata('websockets:message_mapping', handler) ||
    Reflect.getMetadata('microservices:handler_type', handler) === MESSAGE_PATTERN
  );
}

/** Converts what an HTTP route, guard or middleware throws, before a filter is chosen for it. */
export function convertExceptions(adapter: HttpServer, convert: Convert): void {
  exceptionConverters.set(adapter, convert);
  wrapOnce(ExceptionsHandler, 'next', convertingFirstArgument(exceptionConverters));
}

/** Converts the streams that routes return, on the versions of Nest that send them. */
export function convertStreams(adapter: HttpServer, convert: Convert): void {
  if (!('stream' in RouterResponseController.prototype)) return;
  streamConverters.set(adapter, convert);
  wrapOnce(RouterResponseController, 'stream', convertingFirstArgument(streamConverters));
}

/** Holds a request, ahead of all middleware, whenever `wait` gives a promise. */
export function holdRequests(adapter: HttpServer, wait: () => Promise<void> | undefined): void {
  const hooks = adapter as { onRequestHook?: RequestHook };
  const proceed = hooks.onRequestHook?.bind(adapter) ?? ((_request, _response, done) => done());
  hooks.onRequestHook = (request, response, done) => {
    const waiting = wait();
    if (!waiting) return proceed(request, response, done);
    waiting.then(() => proceed(request, response, done)).catch(done);
    return undefined;
  };
}

/**
 * Hides from other pipes that a parameter of this one is declared as a bigint. Nest 11's
 * ValidationPipe takes BigInt for a DTO, and throws when the value is missing or an object.
 */
export function hideBigintType(pipe: PipeTransform): void {
  bigintPipes.add(pipe);
  const hide = (parameter: Parameter): Parameter =>
    parameter.metatype === BigInt && parameter.pipes.some((bound) => bigintPipes.has(bound))
      ? { ...parameter, metatype: Object }
      : parameter;
  wrapOnce(
    ContextUtils,
    'mergeParamsMetatypes',
    (merge) =>
      function (...args) {
        return (merge.apply(this, args) as Parameter[]).map(hide);
      },
  );
}

function wrapInterceptorLists(): void {
  wrapOnce(
    InterceptorsContextCreator,
    'create',
    (create) =>
      function (instance, handler, ...rest) {
        const bound = create.call(this, instance, handler, ...rest) as NestInterceptor[];
        const first =
          bound.find((interceptor) => outermost.has(interceptor)) ??
          pickers.get(this.container.getModules())?.(handler as object);
        return first ? [first, ...bound.filter((other) => !outermost.has(other))] : bound;
      },
  );
}

function convertingFirstArgument(converters: WeakMap<HttpServer, Convert>): (of: Method) => Method {
  return (method) =>
    function (value, ...rest) {
      const convert = converters.get(this.applicationRef);
      return method.call(this, convert ? convert(value) : value, ...rest);
    };
}

function wrapOnce(
  owner: { name: string; prototype: object },
  name: string,
  wrap: (method: Method) => Method,
): void {
  if (wrapped.has(owner)) return;
  const methods = owner.prototype as Record<string, Method | undefined>;
  if (typeof methods[name] !== 'function') {
    throw new SnowflakeError(
      'UNSUPPORTED',
      `This version of Nest has no ${owner.name}.${name}. Use Nest 11 or 12, or update nestjs-snowflake-id.`,
    );
  }
  methods[name] = wrap(methods[name]);
  wrapped.add(owner);
}
