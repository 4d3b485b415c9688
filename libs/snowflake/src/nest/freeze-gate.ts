import { Inject, Injectable, type OnModuleInit } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import { SnowflakeService } from './snowflake.service.js';

type FastifyScope = { use: (...args: unknown[]) => unknown };

/**
 * After the process was frozen, as on a serverless host, its lease may need renewing. This holds
 * requests back until that is done. It runs before all middleware.
 */
@Injectable()
export class FreezeGate implements OnModuleInit {
  #installed = false;

  constructor(
    @Inject(SnowflakeService) private readonly ids: SnowflakeService,
    @Inject(HttpAdapterHost) private readonly host: HttpAdapterHost,
  ) {
    // Install the gate now, before the app adds its middleware. A testing module has no server yet,
    // so it gets the gate later, when Nest calls onModuleInit().
    this.onModuleInit();
  }

  onModuleInit(): void {
    const adapter = this.host.httpAdapter;
    if (!adapter || this.#installed) return;
    this.#installed = true;
    const server = adapter.getInstance();
    if (adapter.getType() === 'express') {
      // This wraps handle() instead of calling use(). After the first use(), Express ignores
      // changes to its routing settings, and the app may not have made them yet.
      const handle = server.handle.bind(server);
      server.handle = (...args: unknown[]) => this.#hold(() => handle(...args));
    } else if (adapter.getType() === 'fastify') {
      const gate = (_: unknown, __: unknown, next: () => void): void => this.#hold(next);
      server.addHook('onRequest', gate);
      if (!server.use) return;
      precedeMiddleware(server, gate);
      server.addHook('onRegister', (plugin: FastifyScope) => precedeMiddleware(plugin, gate));
    }
  }

  #hold(proceed: () => void): void {
    // A user's mock of the service may have only the methods that their test calls.
    const renewal = this.ids.afterFreeze?.();
    if (renewal) void renewal.then(() => proceed());
    else proceed();
  }
}

/**
 * Fastify runs middleware before the gate's hook, so the gate must be the first middleware too. It
 * is added only when the app adds one of its own, because any middleware slows every request.
 */
function precedeMiddleware(scope: FastifyScope, gate: unknown): void {
  const { use } = scope;
  scope.use = function (...args) {
    scope.use = use;
    scope.use(gate);
    return use.apply(this, args);
  };
}
