import {
  type CallHandler,
  type ExecutionContext,
  Injectable,
  type NestInterceptor,
} from '@nestjs/common';
import type { Observable } from 'rxjs';
import { SnowflakeError } from '../../id/error.js';

/** On a reply's recipient: whether it is marked. Absent where the module's interceptor did not run. */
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
    if (['http', 'rpc'].includes(context.getType()) && !(MARKED in recipient)) {
      throw new SnowflakeError(
        'INVALID_OPTION',
        'SnowflakeInterceptor needs SnowflakeModule.forRoot() and, in a hybrid app, ' +
          'connectMicroservice(options, { inheritAppConfig: true }).',
      );
    }
    recipient[MARKED] = true;
    return next.handle();
  }
}

/** The HTTP response, the WebSocket client, or else the call itself. */
export function recipientOf(context: ExecutionContext): Recipient {
  if (context.getType() === 'http') return context.getArgByIndex(1);
  return context.getType() === 'ws' ? context.getArgByIndex(0) : (context as Recipient);
}
