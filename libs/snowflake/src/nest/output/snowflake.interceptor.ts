import {
  type CallHandler,
  type ExecutionContext,
  Injectable,
  type NestInterceptor,
} from '@nestjs/common';
import type { Observable } from 'rxjs';
import { SnowflakeError } from '../../id/error.js';
import { sendsReply } from './messages.js';

/** True on a recipient that is marked. Present on each call that the module's interceptor sees. */
export const MARKED = Symbol.for('nestjs-snowflake-id.marked');

export type Recipient = { [MARKED]?: boolean };

/**
 * Has the bigints in one handler's replies sent as strings, under `interceptor: false`. It only
 * marks them: a copy made here could reach a serializer, which would no longer hide its fields.
 */
@Injectable()
export class SnowflakeInterceptor implements NestInterceptor {
  intercept(context: ExecutionContext, next: CallHandler): Observable<unknown> {
    const recipient = recipientOf(context);
    if (recipient && context.getType() !== 'ws' && !(MARKED in context)) {
      throw new SnowflakeError('INVALID_OPTION', 'SnowflakeInterceptor needs SnowflakeModule.');
    }
    if (recipient) recipient[MARKED] = true;
    return next.handle();
  }
}

/** The HTTP response, the WebSocket client or a microservice's call. GraphQL, for one, has none. */
export function recipientOf(context: ExecutionContext): Recipient | undefined {
  const [first, second] = context.getArgs();
  if (context.getType() === 'ws') return first;
  if (context.getType() === 'rpc' && sendsReply(context.getHandler())) return context as Recipient;
  // Another library's handlers are of type 'http' too, unless it names one.
  return context.getType() === 'http' && second?.getHeader ? second : undefined;
}
