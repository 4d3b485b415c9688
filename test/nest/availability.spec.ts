import { afterAll, afterEach, beforeAll, describe, expect, it, jest } from '@jest/globals';
import {
  type ArgumentsHost,
  Catch,
  Controller,
  Get,
  HttpException,
  type MiddlewareConsumer,
  Param,
  UseGuards,
} from '@nestjs/common';
import { APP_FILTER } from '@nestjs/core';
import { HealthCheck, HealthCheckService, TerminusModule } from '@nestjs/terminus';
import { SnowflakeError, SnowflakeService } from 'nestjs-snowflake-id';
import { SnowflakeHealthIndicator } from 'nestjs-snowflake-id/terminus';
import { SnowflakeTestingModule } from 'nestjs-snowflake-id/testing';
import { eventually } from '../support/processes.js';
import { ADAPTERS, ID, type RunningApp, startApp, TEXT } from './apps.js';

const failure = (code: any) => new SnowflakeError(code, 'The cause, on host db-1.');

@Controller()
class Failing {
  @Get('handler/:code') handler(@Param('code') code: string) {
    throw failure(code);
  }
  @Get('guard/:code')
  @UseGuards({
    canActivate: (context) => Promise.reject(failure(context.getArgByIndex(0).params.code)),
  })
  guard() {}
  @Get('plain') plain() {
    return 'plain';
  }
}

class ThrowingMiddleware {
  use() {
    throw failure('LEASE_LAPSED');
  }
}

@Controller()
class Health {
  constructor(
    private readonly health: HealthCheckService,
    private readonly snowflake: SnowflakeHealthIndicator,
  ) {}
  @Get('health') @HealthCheck() check() {
    return this.health.check([() => this.snowflake.isHealthy()]);
  }
}

describe.each(ADAPTERS)('Availability on %s', (adapter) => {
  let server: RunningApp;
  let ids: SnowflakeService;
  const middleware = jest.fn((_request: unknown, _response: unknown, next: () => void) => next());
  beforeAll(async () => {
    server = await startApp(
      adapter,
      {
        imports: [SnowflakeTestingModule.forRoot(), TerminusModule.forRoot({ logger: false })],
        controllers: [Failing, Health],
        providers: [SnowflakeHealthIndicator],
      },
      (app) => app.use(middleware),
    );
    ids = server.app.get(SnowflakeService);
  });
  afterEach(() => void jest.restoreAllMocks());
  afterAll(() => server.app.close());

  describe.each(['handler', 'guard'])('an error from a %s', (source) => {
    it.each([
      ['LEASE_LAPSED', 503, 'IDs cannot be issued now. Try again shortly.'],
      ['CLOCK_ROLLBACK', 503, 'IDs cannot be issued now. Try again shortly.'],
      ['INVALID_ID', 400, 'The cause, on host db-1.'],
      ['INVALID_TIME', 400, 'The cause, on host db-1.'],
      ['INVALID_COLUMN', 500, 'Internal server error'],
    ])('with the code %s gives %i', async (code, statusCode, message) => {
      const { status, text } = await server.get(`/${source}/${code}`);
      expect(status).toBe(statusCode);
      expect(JSON.parse(text)).toMatchObject({ statusCode, message });
    });
  });

  it.each([[[]], [[HttpException]], [[SnowflakeError]]])(
    "leaves the error to the app's own filter for %p",
    async (types: any[]) => {
      @Catch(...types)
      class Own {
        catch(error: HttpException & SnowflakeError, host: ArgumentsHost) {
          const body = { id: ID, code: error.code, cause: (error.cause as Error)?.message };
          host.switchToHttp().getResponse().status(error.getStatus()).send(body);
        }
      }
      await using own = await startApp(adapter, {
        controllers: [Failing],
        providers: [{ provide: APP_FILTER, useClass: Own }],
      });
      expect(await own.get('/handler/CLOSED')).toMatchObject({
        status: 503,
        text: `{"id":"${TEXT}","code":"CLOSED","cause":"The cause, on host db-1."}`,
      });
      if (types[0] === SnowflakeError) return;
      expect(await own.get('/nowhere')).toMatchObject({ status: 404, text: `{"id":"${TEXT}"}` });
    },
  );

  it("gives a guard's error to the app's own filter as it is", async () => {
    @Catch()
    class Own {
      catch(error: SnowflakeError, host: ArgumentsHost) {
        host
          .switchToHttp()
          .getResponse()
          .status(error.unavailable ? 503 : 500)
          .send({ code: error.code });
      }
    }
    await using own = await startApp(adapter, { controllers: [Failing] }, (app) =>
      app.useGlobalFilters(new Own()),
    );
    expect(await own.get('/guard/CLOSED')).toMatchObject({
      status: 503,
      text: '{"code":"CLOSED"}',
    });
  });

  it("gives a middleware's error its status", async () => {
    class Throwing {
      configure(consumer: MiddlewareConsumer) {
        consumer.apply(ThrowingMiddleware).forRoutes(Failing);
      }
    }
    const imports = [SnowflakeTestingModule.forRoot(), { module: Throwing }];
    await using own = await startApp(adapter, { imports, controllers: [Failing] });
    expect(await own.get('/plain')).toMatchObject({
      status: 503,
      text: expect.not.stringContaining('db-1'),
    });
  });

  it('holds a request after a freeze, ahead of the middleware', async () => {
    let renewed!: () => void;
    const gate = jest.spyOn(ids, 'afterFreeze');
    gate.mockReturnValueOnce(new Promise((resolve) => (renewed = resolve)));
    middleware.mockClear();

    const held = server.get('/plain');
    await eventually(() => expect(gate).toHaveBeenCalled());
    expect((await server.get('/plain')).text).toBe('plain');
    expect(middleware).toHaveBeenCalledTimes(1);
    renewed();
    expect((await held).text).toBe('plain');
  });

  it.each([
    ['ready', 200, 'up'],
    ['idle', 200, 'up'],
    ['degraded', 200, 'up'],
    ['unavailable', 503, 'down'],
    ['closed', 503, 'down'],
  ] as const)('reports a generator that is %s with %i', async (state, code, status) => {
    const real = ids.status();
    jest.spyOn(ids, 'status').mockReturnValue({ ...real, state, reason: 'db.internal is down' });
    const response = await server.get('/health');
    expect(response.status).toBe(code);
    expect(JSON.parse(response.text).details.snowflake).toMatchObject({ status, state });
    expect(response.text).not.toContain('db.internal');
  });
});
