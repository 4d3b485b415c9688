import { setImmediate } from 'node:timers/promises';
import { describe, expect, it, jest } from '@jest/globals';
import { forwardRef, Inject, Injectable, Logger, Module, Scope } from '@nestjs/common';
import { ContextIdFactory, REQUEST } from '@nestjs/core';
import { Test } from '@nestjs/testing';
import { TypeOrmModule } from '@nestjs/typeorm';
import { SnowflakeModule, SnowflakeService } from 'nestjs-snowflake-id';
import { createGenerator, layouts, localStore } from 'nestjs-snowflake-id/core';
import { createTestGenerator } from 'nestjs-snowflake-id/testing';
import { DataSource } from 'typeorm';
import { eventually } from '../../support/processes.js';
import { useApps, useCleanUp, useStateDir } from '../../support/fixtures.js';
import { Note } from '../../typeorm/apps.js';

const boot = useApps();
const cleanUp = useCleanUp();
const stateDir = useStateDir();
const worker = (workerId: number) => ({ workerId, stateDir: stateDir() });

@Injectable()
class Receipts {
  readonly first: bigint;
  constructor(ids: SnowflakeService) {
    this.first = ids.nextId();
  }
}

@Module({ providers: [Receipts] })
class ReceiptsModule {}

const workerOf = (app: { get(token: unknown): any }) =>
  layouts.twitter.decode(app.get(Receipts).first).workerId;

function spyOnLogger(level: 'log' | 'warn') {
  const spy = jest.spyOn(Logger.prototype, level).mockImplementation(() => {});
  cleanUp(() => spy.mockRestore());
  return () => spy.mock.calls.join('\n');
}

describe('SnowflakeModule', () => {
  it('is global, and its service issues in the constructors of its consumers', async () => {
    expect(workerOf(await boot([ReceiptsModule, SnowflakeModule.forRoot(worker(7))]))).toBe(7);
  });

  it('points to forRoot() when it is imported bare', async () => {
    await expect(boot([SnowflakeModule])).rejects.toThrow('Import SnowflakeModule.forRoot() once');
  });

  it('can be kept to the module that imports it', async () => {
    const local = (id: number) => SnowflakeModule.forRoot({ ...worker(id), isGlobal: false });
    await expect(boot([ReceiptsModule, local(6)])).rejects.toThrow(/can't resolve dependencies/);
    expect(workerOf(await boot([local(7)], { providers: [Receipts] }))).toBe(7);
  });

  it('takes its options from a factory or a class', async () => {
    class Settings {
      createSnowflakeOptions = () => worker(2);
    }
    const useFactory = async () => ({ ...worker(1), interceptor: false });
    expect(
      workerOf(await boot([ReceiptsModule, SnowflakeModule.forRootAsync({ useFactory })])),
    ).toBe(1);
    expect(
      workerOf(await boot([ReceiptsModule, SnowflakeModule.forRootAsync({ useClass: Settings })])),
    ).toBe(2);
  });

  it.each<[any, RegExp]>([
    [undefined, /Pass a store.*TypeORM DataSource.*workerId/],
    [{ workerId: 1024 }, /workerId must be a whole number from 0 to 1023/],
    [{ workerID: 1 }, /Unknown option "workerID"/],
  ])('does not start with %j', async (options, message) => {
    await expect(boot([SnowflakeModule.forRoot(options)])).rejects.toThrow(message);
  });

  it('does not lease from a database other than Postgres', async () => {
    const sqlite = () =>
      TypeOrmModule.forRoot({ type: 'sqljs', entities: [Note], synchronize: true });
    await expect(boot([sqlite(), SnowflakeModule.forRoot()])).rejects.toMatchObject({
      code: 'NO_STORE',
    });

    const app = await boot([sqlite(), SnowflakeModule.forRoot({ ...worker(3), layout: 'safe53' })]);
    const { id } = await app.get(DataSource).manager.getRepository(Note).save({});
    expect(layouts.safe53.decode(id).workerId).toBe(3);
  });

  it("sends events to Nest's logger, from the claim to the release", async () => {
    const logged = spyOnLogger('log');
    const app = await boot([SnowflakeModule.forRoot(worker(7))]);
    expect(logged()).toMatch(/worker ID 7/i);
    await app.close();
    await eventually(() => expect(logged()).toMatch(/released/i));
  });

  it('releases the worker ID when a factory of the app fails', async () => {
    let ids!: SnowflakeService;
    const broken = {
      provide: 'broken',
      inject: [SnowflakeService],
      useFactory(service: SnowflakeService) {
        ids = service;
        throw new Error('no luck');
      },
    };
    await expect(
      boot([SnowflakeModule.forRoot(worker(7))], { providers: [broken] }),
    ).rejects.toThrow('no luck');
    await eventually(() => expect(ids.status().state).toBe('closed'));
    const successor = await createGenerator(worker(7));
    await successor.close();
  });

  it('says who holds a fixed worker ID after a start that failed in a constructor', async () => {
    @Injectable()
    class Broken {
      constructor(ids: SnowflakeService) {
        cleanUp(() => ids.close());
        throw new Error('no luck');
      }
    }
    const start = (providers: any[]) => boot([SnowflakeModule.forRoot(worker(7))], { providers });
    await expect(start([Broken])).rejects.toThrow('no luck');
    await expect(start([])).rejects.toMatchObject({ code: 'WORKER_ID_IN_USE' });
  });

  it('builds no provider twice, and leaves scopes and cycles as they are', async () => {
    const built: string[] = [];
    const factory = (provide: string, inject: any[], scope?: Scope) => ({
      provide,
      inject,
      scope,
      async useFactory() {
        built.push(provide);
        return provide === 'nothing' ? undefined : {};
      },
    });
    @Injectable()
    class Circular {
      constructor(
        @Inject(forwardRef(() => Other)) readonly other: unknown,
        _ids: SnowflakeService,
      ) {}
    }
    @Injectable()
    class Other {
      constructor(@Inject(forwardRef(() => Circular)) readonly circular: unknown) {}
    }
    const providers = [
      Circular,
      Other,
      factory('late', [SnowflakeService, Circular]),
      factory('nothing', []),
      factory('transient', [], Scope.TRANSIENT),
      factory('DATA_SOURCE', [REQUEST]),
      factory('tenant', ['DATA_SOURCE', SnowflakeService]),
    ];
    const app = await boot([SnowflakeModule.forRoot(worker(7))], { providers });
    expect(built.toSorted()).toEqual(['late', 'nothing']);
    expect(app.get(SnowflakeService).status().state).toBe('ready');
    const tenant = () => app.resolve('tenant', ContextIdFactory.create());
    expect(await tenant()).not.toBe(await tenant());
  });

  it('keeps no lease if a factory failed before the options came', async () => {
    const useFactory = jest.fn(() =>
      setImmediate().then(() => Promise.reject(new Error('no luck'))),
    );
    const close = jest.spyOn(SnowflakeService.prototype, 'close');
    cleanUp(() => close.mockRestore());
    const late = SnowflakeModule.forRootAsync({
      useFactory: () => setImmediate().then(() => setImmediate(worker(7))),
    });
    await expect(boot([late], { providers: [{ provide: 'broken', useFactory }] })).rejects.toThrow(
      'no luck',
    );
    await eventually(() => expect(close).toHaveBeenCalled());
    expect(useFactory).toHaveBeenCalledTimes(1);
  });

  describe("with the app's own generator", () => {
    it('serves it to the service and to entities, and leaves it open', async () => {
      const generator = await createGenerator({ ...worker(4), layout: 'safe53' });
      cleanUp(() => generator.close());
      const app = await boot([
        TypeOrmModule.forRoot({ type: 'sqljs', entities: [Note], synchronize: true }),
        SnowflakeModule.forRoot({ generator }),
      ]);
      expect(app.get(SnowflakeService)).toBe(generator);
      const { id } = await app.get(DataSource).manager.getRepository(Note).save({});
      expect(generator.decode(id).workerId).toBe(4);
      await app.close();
      expect(generator.nextId()).toBeGreaterThan(BigInt(id));
    });

    it.each<any>([
      { generator: Promise.resolve() },
      { generator: createTestGenerator(), workerId: 1 },
    ])('refuses one that is not awaited, or has options beside it (%#)', async (options) => {
      await expect(boot([SnowflakeModule.forRoot(options)])).rejects.toThrow(
        /await createGenerator/,
      );
    });
  });

  describe('with a DataSource that injects the service', () => {
    const dependent = () =>
      TypeOrmModule.forRootAsync({
        inject: [SnowflakeService],
        useFactory: () => ({ type: 'sqljs' }),
      });

    it('starts if it has a store', async () => {
      const store = localStore({ stateDir: stateDir() });
      const app = await boot([dependent(), SnowflakeModule.forRoot({ store })]);
      expect(app.get(SnowflakeService).status().state).toBe('ready');
    });

    it('says what it is waiting for if it has none', async () => {
      const warned = spyOnLogger('warn');
      jest.useFakeTimers();
      cleanUp(() => jest.useRealTimers());
      void Test.createTestingModule({
        imports: [dependent(), SnowflakeModule.forRoot()],
      }).compile();
      await jest.advanceTimersByTimeAsync(30_000);
      expect(warned()).toMatch(/injects SnowflakeService.*give SnowflakeModule a `store`/);
    });
  });
});
