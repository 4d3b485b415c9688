/**
 * All that this package uses of Nest beyond its public API. A global interceptor or filter would
 * not do: it slows every route, is not reached by the microservices of a hybrid app, and runs in
 * an order that the app's imports decide. Each change here affects only the apps that ask for it.
 */
import type { CanActivate, HttpServer, NestInterceptor, PipeTransform } from '@nestjs/common';
import type { ModulesContainer } from '@nestjs/core';
import { BaseExceptionFilterContext } from '@nestjs/core/exceptions/base-exception-filter-context.js';
import { ExceptionsHandler } from '@nestjs/core/exceptions/exceptions-handler.js';
import { GuardsContextCreator } from '@nestjs/core/guards/guards-context-creator.js';
import { ContextUtils } from '@nestjs/core/helpers/context-utils.js';
import { InterceptorsContextCreator } from '@nestjs/core/interceptors/interceptors-context-creator.js';
import { RouterResponseController } from '@nestjs/core/router/router-response-controller.js';
import { SnowflakeError } from '../id/error.js';

type Method = (this: Internals, ...args: unknown[]) => unknown;
type Convert = (value: unknown) => unknown;
type RequestHook = (request: unknown, response: unknown, done: () => void) => unknown;

interface Internals {
  applicationRef: HttpServer;
  container: { getModules(): ModulesContainer };
}

interface Parameter {
  metatype?: unknown;
  pipes: PipeTransform[];
}

interface Filter {
  func(exception: unknown, host: unknown): unknown;
}

interface MessageConverters {
  interceptor: NestInterceptor;
  convertGuard: (guard: CanActivate) => CanActivate;
  convertFilterResult: Convert;
}

const MESSAGE_PATTERN = 1;

const wrapped = new Set<string>();
const outermost = new WeakSet<NestInterceptor>();
const bigintPipes = new WeakSet<PipeTransform>();
const messageConverters = new WeakMap<ModulesContainer, MessageConverters>();
const eventConverters = new WeakMap<HttpServer, Convert>();
const exceptionConverters = new WeakMap<HttpServer, Convert>();
const streamConverters = new WeakMap<HttpServer, Convert>();

/** Wherever the interceptor is bound, it sees a response after all the others have. */
export function keepOutermost(interceptor: NestInterceptor): void {
  outermost.add(interceptor);
  wrapInterceptorLists();
}

/** Converts the replies to an app's WebSocket and microservice messages, whoever makes them. */
export function convertMessages(app: ModulesContainer, converters: MessageConverters): void {
  messageConverters.set(app, converters);
  wrapInterceptorLists();
  wrapOnce(
    GuardsContextCreator,
    'create',
    (create) =>
      function (instance, handler, ...rest) {
        const guards = create.call(this, instance, handler, ...rest) as CanActivate[];
        const convert = convertersFor(this, handler)?.convertGuard;
        return convert ? guards.map(convert) : guards;
      },
  );
  // The base of each transport's own class, whose package may not be installed.
  wrapOnce(
    BaseExceptionFilterContext,
    'createContext',
    (create) =>
      function (instance, handler, ...rest) {
        const filters = create.call(this, instance, handler, ...rest) as Filter[];
        const convert = convertersFor(this, handler)?.convertFilterResult;
        if (!convert || !isMessagePattern(handler as object)) return filters;
        return filters.map((filter): Filter => ({
          ...filter,
          func: (...args) => convert(filter.func(...args)),
        }));
      },
  );
}

/** Not by an interceptor, behind which a handler's exception comes after the headers are sent. */
export function convertEvents(adapter: HttpServer, convert: Convert): void {
  eventConverters.set(adapter, convert);
  wrapOnce(RouterResponseController, 'sse', convertingFirstArgument(eventConverters));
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
          convertersFor(this, handler)?.interceptor;
        return first ? [first, ...bound.filter((other) => !outermost.has(other))] : bound;
      },
  );
}

function convertersFor({ container }: Internals, handler: unknown): MessageConverters | undefined {
  const replies =
    typeof handler === 'function' &&
    (Reflect.hasMetadata('websockets:message_mapping', handler) || isMessagePattern(handler));
  return replies ? messageConverters.get(container.getModules()) : undefined;
}

/** Nothing is sent back for an `@EventPattern`. */
function isMessagePattern(handler: object): boolean {
  return Reflect.getMetadata('microservices:handler_type', handler) === MESSAGE_PATTERN;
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
  const fullName = `${owner.name}.${name}`;
  if (wrapped.has(fullName)) return;
  const methods = owner.prototype as Record<string, Method | undefined>;
  if (typeof methods[name] !== 'function') {
    throw new SnowflakeError(
      'UNSUPPORTED',
      `This version of Nest has no ${fullName}. Use Nest 11 or 12, or update nestjs-snowflake-id.`,
    );
  }
  methods[name] = wrap(methods[name]);
  wrapped.add(fullName);
}
