import { type HttpServer, Inject, Injectable, type OnModuleInit } from '@nestjs/common';
import { HttpAdapterHost, ModulesContainer } from '@nestjs/core';
import { convertEvents, convertMessages, convertStreams } from '../nest-internals.js';
import { SnowflakeInterceptor } from '../snowflake.interceptor.js';
import { SNOWFLAKE_OPTIONS, type SnowflakeModuleOptions } from '../snowflake.options.js';
import { convertStream } from './body.js';
import { convertExpressResponses } from './express.js';
import { convertFastifyReplies } from './fastify.js';
import { convertFilterResult, convertGuard, convertServerSentEvents } from './messages.js';

/** Makes bigints leave the app as strings, at the last step before each kind of reply is written. */
@Injectable()
export class JsonOutput implements OnModuleInit {
  private readonly enabled: boolean;

  constructor(
    @Inject(SNOWFLAKE_OPTIONS) options: SnowflakeModuleOptions,
    @Inject(ModulesContainer) modules: ModulesContainer,
    @Inject(HttpAdapterHost) private readonly host: HttpAdapterHost,
  ) {
    this.enabled = options.interceptor !== false;
    if (!this.enabled) return;
    // Here, because handlers are bound before any lifecycle hook runs.
    convertMessages(modules, {
      interceptor: new SnowflakeInterceptor(),
      convertGuard,
      convertFilterResult,
    });
  }

  onModuleInit(): void {
    const adapter = this.host.httpAdapter;
    if (!this.enabled || !adapter) return;
    convertStreams(adapter, convertStream);
    convertEvents(adapter, convertServerSentEvents);
    quoteBareBigints(adapter);
    if (adapter.getType() === 'express') convertExpressResponses(adapter.getInstance());
    if (adapter.getType() === 'fastify') convertFastifyReplies(adapter.getInstance());
  }
}

/** Nest would write the digits alone, which a client parses as a number. */
function quoteBareBigints(adapter: HttpServer): void {
  const reply = adapter.reply.bind(adapter);
  adapter.reply = (response, body: unknown, statusCode) => {
    if (typeof body !== 'bigint') return reply(response, body, statusCode);
    const type = String(response.getHeader('content-type') ?? 'json');
    return reply(
      response,
      type.includes('json') ? { toJSON: () => body } : String(body),
      statusCode,
    );
  };
}
