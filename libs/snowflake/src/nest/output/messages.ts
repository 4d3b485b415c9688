import { type NestInterceptor, UseInterceptors, type WebSocketAdapter } from '@nestjs/common';
import { DiscoveryService, MetadataScanner, type ModulesContainer } from '@nestjs/core';
import { map } from 'rxjs';
import { stringifyBigints } from '../../json/stringify-bigints.js';

type Client = { emit?: (event: string, ...args: unknown[]) => unknown };

/** Nest does not export the metadata key of `@UseInterceptors()`, so a sample shows it. */
const [INTERCEPTORS]: unknown[] = Reflect.getMetadataKeys(UseInterceptors()(class {})!);

/** Matches `WsException` and `RpcException`, whose packages may not be installed. */
export abstract class MessageException {
  abstract getError(): unknown;

  static [Symbol.hasInstance](value: unknown): boolean {
    return typeof (value as MessageException | undefined)?.getError === 'function';
  }
}

/** An `Error` is for the log, and what cannot be JSON is left to the transport. */
export function convertMessage(message: unknown): unknown {
  const content = message instanceof MessageException ? message.getError() : message;
  try {
    return content instanceof Error ? message : stringifyBigints(message);
  } catch {
    return message;
  }
}

/** Whether a microservice sends what the handler returns: not for an event or `@GrpcStreamCall`. */
export function sendsReply(handler: object): boolean {
  if (Reflect.getMetadata('microservices:handler_type', handler) !== 1) return false;
  return Reflect.getMetadata('microservices:pattern', handler)[0]?.streaming !== 'pt_stream';
}

/** For a hybrid app, whose microservices get no global interceptor unless they inherit it. */
export function bindToMessageHandlers(app: ModulesContainer, interceptor: NestInterceptor): void {
  for (const { metatype } of new DiscoveryService(app).getControllers()) {
    const names = new MetadataScanner().getAllMethodNames(metatype!.prototype);
    for (const handler of names.map((name) => metatype!.prototype[name]).filter(sendsReply)) {
      // Ahead of the controller's own, and in place of the one that an earlier app has bound.
      const target = Reflect.hasMetadata(INTERCEPTORS, metatype!) ? metatype! : handler;
      const bound: object[] = Reflect.getMetadata(INTERCEPTORS, target) ?? [];
      const others = bound.filter((other) => !(other instanceof interceptor.constructor));
      Reflect.defineMetadata(INTERCEPTORS, [interceptor, ...others], target);
    }
  }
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
