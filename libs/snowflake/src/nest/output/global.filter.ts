import { type ArgumentsHost, Catch, Inject, Logger } from '@nestjs/common';
import { ApplicationConfig, BaseExceptionFilter } from '@nestjs/core';
import { type Observable, throwError } from 'rxjs';
import { SnowflakeError } from '../../id/error.js';
import { toHttpException, UNAVAILABLE_MESSAGE } from './http-exception.js';
import { convertMessage, MessageException } from './messages.js';

/** Handles errors from guards and middleware, which never pass through an interceptor. */
@Catch(SnowflakeError, MessageException)
export class GlobalFilter extends BaseExceptionFilter {
  constructor(@Inject(ApplicationConfig) config?: ApplicationConfig) {
    super();
    // Nest adds the app's own filters after this one, and tries them first.
    config?.addGlobalFilter(this);
  }

  /** Outside HTTP, returning nothing leaves the error to Nest. */
  override catch(exception: unknown, host: ArgumentsHost): Observable<never> | void {
    if (host.getType() === 'http') return super.catch(toHttpException(exception), host);
    if (host.getType<string>() === 'graphql') return hideCause(exception);
    if (host.getType() !== 'rpc' || !(exception instanceof MessageException)) return;
    const reply = convertMessage(exception.getError());
    if (reply !== exception.getError()) return throwError(() => reply);
  }
}

/** GraphQL sends an error's message, stack and `extensions` to the client, but not its `cause`. */
function hideCause(cause: unknown): void {
  if (!(cause instanceof SnowflakeError) || !cause.unavailable) return;
  new Logger('Snowflake').error(cause.message);
  const { code } = cause;
  const error = new SnowflakeError(code, UNAVAILABLE_MESSAGE, { cause });
  throw Object.assign(error, { extensions: { code } });
}
