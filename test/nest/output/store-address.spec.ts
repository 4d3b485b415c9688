// With the lease store down, takes an ID on every way out of an app, and looks at what clients get.
import { once } from 'node:events';
import { Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { ApolloDriver } from '@nestjs/apollo';
import {
  type ArgumentsHost,
  BadRequestException,
  Controller,
  Get,
  Sse,
  StreamableFile,
  UseFilters,
  UseGuards,
} from '@nestjs/common';
import { Field, GraphQLModule, ObjectType, Query, ResolveField, Resolver } from '@nestjs/graphql';
import { IoAdapter } from '@nestjs/platform-socket.io';
import { HealthCheck, HealthCheckService, TerminusModule } from '@nestjs/terminus';
import { SubscribeMessage, WebSocketGateway } from '@nestjs/websockets';
import { SnowflakeError, SnowflakeModule } from 'nestjs-snowflake-id';
import { createGenerator, type IdGenerator, type LeaseStore } from 'nestjs-snowflake-id/core';
import { SnowflakeHealthIndicator } from 'nestjs-snowflake-id/terminus';
import { concatMap, firstValueFrom, type Observable, timer } from 'rxjs';
import { io } from 'socket.io-client';
import { eventually, freePort } from '../../support/processes.js';
import { ADAPTERS, isNest12, type RunningApp, startApp } from '../apps.js';

// This must load after @nestjs/core: see messages.spec.ts.
const { ClientProxyFactory, GrpcMethod, MessagePattern, Transport } =
  await import('@nestjs/microservices');

const ADDRESS = 'db-1.internal';
const GENERAL = 'IDs cannot be issued now. Try again shortly.';

/** A store in memory, which fails whenever `failure` gives an error. */
function storeWith(failure: () => Error | undefined): LeaseStore {
  const entries = new Map();
  const answer = async <T>(value: T) => {
    if (failure()) throw failure();
    return value;
  };
  return {
    name: ADDRESS,
    connect: () => ({
      read: () => answer({ entries: new Map(entries) }),
      compareAndSet: ({ key, value }) => answer(!!entries.set(key, { value, version: value })),
      close: async () => {},
    }),
  };
}

async function lapsed() {
  let failure: Error | undefined;
  const generator = await createGenerator({ store: storeWith(() => failure), leaseMs: 1000 });
  generator.on('*', () => {});
  failure = new Error(`connect ECONNREFUSED ${ADDRESS}:5432`);
  await eventually(() => expect(() => generator.nextId()).toThrow());
  return generator;
}

/** The store refuses, since each claim on one that is down would be retried for 10 s. */
async function lazy() {
  const refusal = new SnowflakeError('STORE_NOT_SET_UP', `${ADDRESS} has no lease table.`);
  const generator = await createGenerator({ store: storeWith(() => refusal), lazy: true });
  generator.on('*', () => {});
  return generator;
}

let takeId: () => unknown;
const guarded = UseGuards({ canActivate: async () => Boolean(await takeId()) });
async function* chunks() {
  yield await takeId();
}

@Controller()
class Routes {
  constructor(
    private readonly health: HealthCheckService,
    private readonly snowflake: SnowflakeHealthIndicator,
  ) {}
  @Get('handler') handler() {
    return takeId();
  }
  @Get('guard') @guarded guard() {}
  @Get('filter')
  @guarded
  @UseFilters({
    catch: (error: Error, host: ArgumentsHost) =>
      host.getArgByIndex(1).status(500).send({ error, message: error.message, at: error.stack }),
  })
  filter() {}
  @Get('quoted') async quoted() {
    try {
      await takeId();
    } catch (error) {
      throw new BadRequestException((error as Error).message);
    }
  }
  @Get('file') file() {
    return new StreamableFile(Readable.from(chunks(), { objectMode: false }));
  }
  @Get('stream') stream() {
    return chunks();
  }
  @Sse('events') events() {
    return timer(1).pipe(concatMap(async () => ({ data: await takeId() })));
  }
  @Get('health') @HealthCheck() check() {
    return this.health.check([() => this.snowflake.isHealthy()]);
  }
  @MessagePattern('handler', Transport.TCP) message() {
    return takeId();
  }
  @MessagePattern('guard', Transport.TCP) @guarded guardedMessage() {}
  @GrpcMethod('Orders') one() {
    return takeId();
  }
}

@WebSocketGateway()
class Gateway {
  @SubscribeMessage('handler') handler() {
    return takeId();
  }
  @SubscribeMessage('guard') @guarded guard() {}
}

@ObjectType()
class Order {
  @Field() name!: string;
}

@Resolver(() => Order)
class Orders {
  @Query(() => String) handler() {
    return takeId();
  }
  @Query(() => String) @guarded guard() {}
  @Query(() => Order) order() {
    return new Order();
  }
  /** By default, Nest gives a field's resolver no filter and no interceptor. */
  @ResolveField(() => String) id() {
    return takeId();
  }
}

const STATES: [string, () => Promise<IdGenerator>, (ids: IdGenerator) => unknown, string][] = [
  ['a lapsed lease', lapsed, (ids) => ids.nextId(), 'LEASE_LAPSED'],
  ['a lazy claim that failed', lazy, (ids) => ids.nextIdsAsync(1), 'STORE_NOT_SET_UP'],
];

describe.each(STATES)('after %s', (_, create, take, code) => {
  let generator: IdGenerator;
  const metadata = (...imports: any[]) => ({
    imports: [
      SnowflakeModule.forRoot({ generator }),
      TerminusModule.forRoot({ logger: false }),
      ...imports,
    ],
    controllers: [Routes],
    providers: [SnowflakeHealthIndicator, Gateway, Orders],
  });
  beforeAll(async () => {
    generator = await create();
    takeId = () => take(generator);
  });
  afterAll(() => generator.close());

  it('those who run the app can see the address', async () => {
    const error = await (async () => takeId())().catch((error) => error);
    expect(error).toMatchObject({ code, cause: { message: expect.stringContaining(ADDRESS) } });
    expect(generator.status().reason).toContain(ADDRESS);
  });

  describe.each(ADAPTERS)('on %s', (adapter) => {
    let server: RunningApp;
    beforeAll(async () => {
      server = await startApp(adapter, metadata(), (app) =>
        app.useWebSocketAdapter(new IoAdapter(app.getHttpServer())),
      );
    });
    afterAll(() => server.app.close());

    it.each<[string, string | RegExp]>([
      ['handler', GENERAL],
      ['guard', GENERAL],
      ['filter', code],
      ['quoted', 'Bad Request'],
      ['file', /ID|Bad Request/],
      ...(isNest12 ? [['stream', 'ID'] as [string, string]] : []),
      ['events', GENERAL],
      ['health', '"snowflake"'],
    ])('/%s does not show it', async (path, shown) => {
      const { text } = await server.get(`/${path}`);
      expect(text).toMatch(shown);
      expect(text).not.toContain(ADDRESS);
    });

    it.each(['handler', 'guard'])("a gateway's %s does not show it", async (event) => {
      const socket = io(server.url, { transports: ['websocket'], reconnection: false });
      const [exception] = await once(socket.emit(event) as any, 'exception');
      socket.close();
      expect(exception).toMatchObject({ message: 'Internal server error' });
      expect(JSON.stringify(exception)).not.toContain(ADDRESS);
    });
  });

  it.each([false, true])('GraphQL does not show it (filters on fields: %s)', async (onFields) => {
    const options = { autoSchemaFile: true, includeStacktraceInErrorResponses: true };
    const fieldResolverEnhancers = onFields ? ['filters' as const] : [];
    const graphql = GraphQLModule.forRoot({
      driver: ApolloDriver,
      fieldResolverEnhancers,
      ...options,
    });
    await using server = await startApp('express', metadata(graphql));
    const ask = async (query: string) => {
      const { text } = await server.post('/graphql', JSON.stringify({ query }));
      expect(text).not.toContain(ADDRESS);
      return JSON.parse(text).errors;
    };
    for (const query of ['{ handler }', '{ guard }']) {
      expect(await ask(query)).toMatchObject([{ message: GENERAL, extensions: { code } }]);
    }
    expect(await ask('{ order { id } }')).toMatchObject([
      { path: ['order', 'id'], ...(onFields && { extensions: { code } }) },
    ]);
  });

  it.each([true, false])('no microservice shows it (inheritAppConfig: %s)', async (inherit) => {
    const tcp: any = { options: { host: '127.0.0.1', port: await freePort() } };
    const protoPath = fileURLToPath(new URL('orders.proto', import.meta.url));
    const options = { url: `127.0.0.1:${await freePort()}`, package: 'shop', protoPath };
    const transports = [
      { transport: Transport.TCP, ...tcp },
      { transport: Transport.GRPC, options },
    ];
    await using _server = await startApp('express', metadata(), (app) => {
      for (const it of transports) app.connectMicroservice(it, { inheritAppConfig: inherit });
      return app.startAllMicroservices();
    });
    const [overTcp, overGrpc] = transports.map((it): any => ClientProxyFactory.create(it));
    const calls: Observable<unknown>[] = [
      overTcp.send('handler', {}),
      overTcp.send('guard', {}),
      overGrpc.getService('Orders').one({}),
    ];
    const errors = await Promise.all(calls.map((it) => firstValueFrom(it).catch((error) => error)));
    await Promise.all([overTcp.close(), overGrpc.close()]);
    for (const error of errors) {
      expect(error.message).toContain('Internal server error');
      expect(JSON.stringify(error)).not.toContain(ADDRESS);
    }
  });
});
