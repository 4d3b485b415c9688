import type { CanActivate } from '@nestjs/common';
import { catchError, isObservable, lastValueFrom, map, type Observable, throwError } from 'rxjs';
import { convertServerSentEvent } from './body.js';
import { stringifyBigints } from './stringify-bigints.js';

type Convert = (value: unknown) => unknown;

/** What a `@SubscribeMessage` or `@MessagePattern` handler returns or throws. */
export function convertReplies(replies: Observable<unknown>): Observable<unknown> {
  return convertEach(replies, stringifyBigints, convertException);
}

/** Guards run before any interceptor. */
export function convertGuard(guard: CanActivate): CanActivate {
  return {
    async canActivate(context) {
      try {
        const allowed = await guard.canActivate(context);
        return isObservable(allowed) ? await lastValueFrom(allowed) : allowed;
      } catch (error) {
        throw convertException(error);
      }
    },
  };
}

/** What a microservice's exception filter returns is the reply, be it a value or an error. */
export function convertFilterResult(result: unknown): unknown {
  if (result instanceof Promise) return result.then(convertFilterResult);
  if (!isObservable(result)) return stringifyBigints(result);
  return convertEach(result, stringifyBigints, stringifyBigints);
}

/** Nest passes the events themselves or a promise of them, depending on its version. */
export function convertServerSentEvents(events: unknown): unknown {
  if (isObservable(events)) {
    return convertEach(events, convertServerSentEvent, (error) =>
      error instanceof Error ? error : stringifyBigints(error),
    );
  }
  const pending = events as Partial<Promise<unknown>> | undefined;
  return pending?.then?.(convertServerSentEvents) ?? events;
}

function convertEach(
  source: Observable<unknown>,
  convertValue: Convert,
  convertError: Convert,
): Observable<unknown> {
  return source.pipe(
    map((value) => convertValue(value)),
    catchError((error: unknown) => throwError(() => convertError(error))),
  );
}

/** `WsException` and `RpcException` carry their reply in `getError()`. */
function convertException(exception: unknown): unknown {
  const reply = (exception as { getError?: () => unknown } | undefined)?.getError?.();
  const error = reply instanceof Error ? reply : stringifyBigints(reply);
  if (error === reply) return exception;
  // With its fields as own ones, since a filter may send the exception itself.
  const copy = Object.create(exception as object, { getError: { value: () => error } });
  return Object.assign(copy, exception, { error });
}
