import { Inject, Injectable, type OnModuleInit } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import { SnowflakeService } from './snowflake.service.js';

/** Holds requests, ahead of all middleware, while the lease is renewed after a freeze. */
@Injectable()
export class FreezeGate implements OnModuleInit {
  #installed = false;

  constructor(
    @Inject(SnowflakeService) private readonly ids: SnowflakeService,
    @Inject(HttpAdapterHost) private readonly host: HttpAdapterHost,
  ) {
    // Before the app adds its middleware. A testing module has no server yet.
    this.onModuleInit();
  }

  onModuleInit(): void {
    const adapter = this.host.httpAdapter;
    if (!adapter || this.#installed) return;
    this.#installed = true;
    const server = adapter.getInstance();
    if (adapter.getType() === 'express') {
      // Not use(), after which Express ignores routing settings that the app has yet to make.
      const handle = server.handle.bind(server);
      server.handle = (...args: unknown[]) => this.#hold(() => handle(...args));
    } else if (adapter.getType() === 'fastify') {
      const gate = (_: unknown, __: unknown, next: () => void): void => this.#hold(next);
      // Fastify has use() unless middleware is switched off, and runs that before any hook.
      if (server.use) server.use(gate);
      else server.addHook('onRequest', gate);
    }
  }

  #hold(proceed: () => void): void {
    // A user's mock of the service may have only the methods that their test calls.
    const renewal = this.ids.afterFreeze?.();
    if (renewal) void renewal.then(() => proceed());
    else proceed();
  }
}
