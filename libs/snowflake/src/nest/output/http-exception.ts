import { BadRequestException, HttpException, ServiceUnavailableException } from '@nestjs/common';
import { ERROR_BRAND, SnowflakeError } from '../../id/error.js';

/** What a client is told. The real message is for those who run the app. */
export const UNAVAILABLE_MESSAGE = 'IDs cannot be issued now. Try again shortly.';

/**
 * Turns a `SnowflakeError` into a 503 or a 400, where one of them fits. Any other error is returned
 * as it is.
 *
 * The result is both an `HttpException` and a `SnowflakeError`, so a filter for either catches it.
 */
export function toHttpException(error: unknown): unknown {
  if (!(error instanceof SnowflakeError) || error instanceof HttpException) return error;
  const exception = exceptionFor(error);
  if (!exception) return error;
  const { code, unavailable } = error;
  Object.assign(exception.getResponse(), { code });
  return Object.assign(exception, { code, unavailable, [ERROR_BRAND]: true });
}

function exceptionFor(cause: SnowflakeError): HttpException | undefined {
  if (cause.unavailable) {
    return new ServiceUnavailableException(UNAVAILABLE_MESSAGE, {
      cause,
      description: 'Service Unavailable',
    });
  }
  if (cause.code !== 'INVALID_ID' && cause.code !== 'INVALID_TIME') return undefined;
  return new BadRequestException(cause.message, { cause, description: 'Bad Request' });
}
