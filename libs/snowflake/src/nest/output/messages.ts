import type { WebSocketAdapter } from '@nestjs/common';
import { map } from 'rxjs';
import { stringifyBigints } from '../../json/stringify-bigints.js';

type Client = { emit?: (event: string, ...args: unknown[]) => unknown };

/** Matches `WsException` and `RpcException`, whose packages may not be installed. */
export abstract class MessageException {
  abstract getError(): unknown;

  static [Symbol.hasInstance](value: unknown): boolean {
    return typeof (value as MessageException | undefined)?.getError === 'function';
  }
}

/** What cannot be JSON is left to the transport, which may not send it, as for `@EventPattern`. */
export function convertMessage(message: unknown): unknown {
  try {
    return message instanceof Error ? message : stringifyBigints(message);
  } catch {
    return message;
  }
}

export function convertMessageError(exception: unknown): unknown {
  if (!(exception instanceof MessageException)) return convertMessage(exception);
  const error = convertMessage(exception.getError());
  if (error === exception.getError()) return exception;
  // With its fields as own ones, since a filter may send the exception itself.
  const copy = Object.create(exception, { getError: { value: () => error } });
  return Object.assign(copy, exception, { error });
}

/** Through the app's adapter, because Nest 10 and 11 give gateways no global interceptor. */
export function convertWebSocketReplies(
  adapter: WebSocketAdapter,
  wanted: (client: object) => boolean,
): void {
  const bind = adapter.bindMessageHandlers.bind(adapter);
  adapter.bindMessageHandlers = (client: Client, handlers, transform) => {
    const convert = (reply: unknown): unknown => (wanted(client) ? convertMessage(reply) : reply);
    const emit = client.emit?.bind(client);
    client.emit &&= (event, ...args) =>
      emit!(event, ...(event === 'exception' ? args.map(convert) : args));
    return bind(client, handlers, (replies) => transform(replies).pipe(map(convert)));
  };
}
