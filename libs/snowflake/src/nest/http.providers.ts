import { Inject, Injectable, type OnModuleInit, type Provider } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import { toHttpException } from './http-exception.js';
import { JsonOutput } from './json/json-output.js';
import { convertExceptions, holdRequests } from './nest-internals.js';
import { SnowflakeService } from './snowflake.service.js';

/** Holds requests while a lease is renewed after a freeze, and gives errors their HTTP status. */
@Injectable()
class HttpAvailability implements OnModuleInit {
  constructor(
    @Inject(SnowflakeService) private readonly ids: SnowflakeService,
    @Inject(HttpAdapterHost) private readonly host: HttpAdapterHost,
  ) {}

  onModuleInit(): void {
    const adapter = this.host.httpAdapter;
    if (!adapter) return;
    convertExceptions(adapter, toHttpException);
    // A user's mock of the service may have only the methods that their test calls.
    holdRequests(adapter, () => this.ids.afterFreeze?.());
  }
}

export const httpProviders: Provider[] = [JsonOutput, HttpAvailability];
