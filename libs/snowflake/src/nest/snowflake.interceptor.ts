import {
  type CallHandler,
  type ExecutionContext,
  Injectable,
  type NestInterceptor,
  StreamableFile,
} from '@nestjs/common';
import { RENDER_METADATA, SSE_METADATA } from '@nestjs/common/constants.js';
import { map, type Observable } from 'rxjs';
import { convertBody, convertServerSentEvent, convertStream, isStream } from './json/body.js';
import { convertReplies } from './json/messages.js';
import { type FastifyReply, hasResponseSchema, serializeBySchema } from './json/response-schema.js';
import { stringifyBigints } from './json/stringify-bigints.js';
import { keepOutermost } from './nest-internals.js';

/**
 * Sends the bigints that a handler returns as decimal strings, after every other interceptor has
 * seen them. `SnowflakeModule` does this for the whole app; bind the interceptor yourself only to
 * convert single routes under `interceptor: false`.
 */
@Injectable()
export class SnowflakeInterceptor implements NestInterceptor {
  constructor() {
    keepOutermost(this);
  }

  intercept(context: ExecutionContext, next: CallHandler): Observable<unknown> {
    const results = next.handle();
    const type = context.getType();
    if (type === 'ws' || type === 'rpc') return convertReplies(results);
    // GraphQL's field resolvers and a view's template need the values as they are.
    const handler = context.getHandler();
    if (type !== 'http' || Reflect.hasMetadata(RENDER_METADATA, handler)) return results;
    if (Reflect.hasMetadata(SSE_METADATA, handler))
      return results.pipe(map(convertServerSentEvent));
    return results.pipe(map((body) => convertHttpBody(body, context.switchToHttp().getResponse())));
  }
}

function convertHttpBody(body: unknown, response: Partial<FastifyReply>): unknown {
  if (body === response || body instanceof StreamableFile) return body;
  if (isStream(body)) return convertStream(body);
  if (!hasResponseSchema(response)) return convertBody(body);
  if (stringifyBigints(body) === body) return body;
  if (!response.getHeader('content-type')) response.type('application/json');
  return serializeBySchema(response, body);
}
