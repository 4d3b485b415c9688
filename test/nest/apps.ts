import { type INestApplication, Module, type ModuleMetadata } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { ExpressAdapter } from '@nestjs/platform-express';
import { SnowflakeTestingModule } from 'nestjs-snowflake-id/testing';
import { FastifyAdapter } from './platform-fastify.js';

/** Odd, so that no double holds it. */
export const ID = 1808480519873105921n;
export const TEXT = '1808480519873105921';

export const ADAPTERS = ['express', 'fastify'] as const;
export type Adapter = (typeof ADAPTERS)[number];
export type RunningApp = Awaited<ReturnType<typeof startApp>>;

export async function startApp(
  adapter: Adapter,
  metadata: ModuleMetadata,
  configure?: (app: INestApplication) => unknown,
) {
  @Module({ imports: [SnowflakeTestingModule.forRoot()], ...metadata })
  class App {}
  const app = await NestFactory.create(
    App,
    adapter === 'express' ? new ExpressAdapter() : new FastifyAdapter(),
    { logger: false, forceCloseConnections: true, abortOnError: false },
  );
  await configure?.(app);
  await app.listen(0, '127.0.0.1');
  const url = await app.getUrl();

  const send = async (path: string, init?: RequestInit) => {
    const response = await fetch(url + path, init);
    const type = response.headers.get('content-type')?.split(';')[0];
    return { status: response.status, type, text: await response.text() };
  };
  return {
    app,
    url,
    get: (path: string) => send(path),
    /** The body is text, so that a test can send a number with all its digits. */
    post: (path: string, body: string) =>
      send(path, { method: 'POST', body, headers: { 'content-type': 'application/json' } }),
    [Symbol.asyncDispose]: () => app.close(),
  };
}

/** Nest 10 and 11 have no Standard Schema support and do not send streams that a route returns. */
export const isNest12 = 'StandardSchemaValidationPipe' in (await import('@nestjs/common'));
