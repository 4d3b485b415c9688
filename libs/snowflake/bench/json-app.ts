import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { type AddressInfo, connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Controller, Get, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { ExpressAdapter } from '@nestjs/platform-express';
import { FastifyAdapter } from '@nestjs/platform-fastify';

export interface JsonSetup {
  adapter: 'express' | 'fastify';
  rows: number;
  ids: 'string' | 'bigint';
  /** `'interceptor'` is one that does nothing, to show what Nest itself charges for any. */
  adds: 'nothing' | 'interceptor' | 'library';
}

export interface JsonApp {
  /** Resolves when the whole response has arrived. */
  request(): Promise<void>;
  close(): Promise<void>;
}

/** Serves the rows on loopback, to a client that does as little as it can. */
export async function startJsonApp({ adapter, rows, ids, adds }: JsonSetup): Promise<JsonApp> {
  const body = makeRows(rows, ids === 'string' ? String : BigInt);
  const stateDir = mkdtempSync(join(tmpdir(), 'snowflake-bench-'));
  const snowflake = adds === 'library' ? await import('nestjs-snowflake-id') : undefined;

  @Controller()
  class Rows {
    @Get() list(): object[] {
      return body;
    }
  }
  @Module({
    imports: snowflake ? [snowflake.SnowflakeModule.forRoot({ workerId: 1, stateDir })] : [],
    controllers: [Rows],
  })
  class App {}

  const http = adapter === 'express' ? new ExpressAdapter() : new FastifyAdapter();
  const app = await NestFactory.create(App, http, { logger: false, forceCloseConnections: true });
  if (adds === 'interceptor') app.useGlobalInterceptors({ intercept: (_, next) => next.handle() });
  await app.listen(0, '127.0.0.1');
  const expected = JSON.stringify(makeRows(rows, String));
  if ((await (await fetch(await app.getUrl())).text()) !== expected) {
    throw new Error('The response is not the rows with string IDs.');
  }

  app.getHttpServer().keepAliveTimeout = 0;
  const { port } = app.getHttpServer().address() as AddressInfo;
  const socket = connect(port, '127.0.0.1').setNoDelay();
  await once(socket, 'connect');
  let answered = (): void => {};
  // The rows hold no array, so only the end of the body is a closing bracket.
  socket.on('data', (chunk) => chunk.at(-1) === 0x5d && answered());

  return {
    request: () =>
      new Promise((resolve) => {
        answered = resolve;
        socket.write('GET / HTTP/1.1\r\nHost: bench\r\n\r\n');
      }),
    async close() {
      socket.destroy();
      await app.close();
      rmSync(stateDir, { recursive: true });
    },
  };
}

/** Two IDs in six fields. The date is text, as a `Date` is slow to write and would hide our cost. */
function makeRows(count: number, asId: (id: bigint) => unknown): object[] {
  return Array.from({ length: count }, (_, index) => ({
    id: asId(1808480519873105921n + BigInt(index)),
    customerId: asId(1708480519873105921n + (BigInt(index) << 22n)),
    reference: `Order ${index}`,
    status: 'paid',
    totalCents: index * 13,
    createdAt: new Date(1720010330538 + index).toISOString(),
  }));
}
