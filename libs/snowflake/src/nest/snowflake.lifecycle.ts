import { Inject, Injectable, Logger } from '@nestjs/common';
import { ModuleRef, ModulesContainer } from '@nestjs/core';
import type { IdGenerator } from '../generator/id-generator.js';
import { resolvePoolSettings } from '../generator/options.js';
import { invalidOption } from '../id/error.js';
import { NestApp } from '../typeorm/start-up/nest-app.js';
import { providersOf, whenBuilt } from './app-providers.js';
import { generatorOptions, type SnowflakeModuleOptions } from './snowflake.options.js';
import { SnowflakeService } from './snowflake.service.js';

const SLOW_START_MS = 20_000;
const STILL_WAITING =
  "Still waiting for the module's options or the app's DataSource. If that injects SnowflakeService " +
  'or inserts in a migration, give SnowflakeModule a `store`, in options that do not depend on it.';

/**
 * Starts and stops the app's generator, and offers it to TypeORM.
 *
 * This class injects neither the options nor a DataSource. So Nest builds it early, and it is ready
 * when `migrationsRun` makes the first insert.
 */
@Injectable()
export class SnowflakeLifecycle {
  readonly #logger = new Logger('Snowflake');
  readonly #slowStart = setTimeout(() => this.#logger.warn(STILL_WAITING), SLOW_START_MS);
  readonly #app: NestApp;
  /**
   * Rejects if any provider of the app fails to build. Nest calls no shutdown hook then, so without
   * this each failed start would leave a lease behind.
   */
  readonly #factoriesBuilt: Promise<unknown>;
  #started: SnowflakeService | undefined;

  constructor(
    @Inject(ModulesContainer) modules: ModulesContainer,
    @Inject(ModuleRef) moduleRef: ModuleRef,
  ) {
    // Ask Nest for the generator. If a test has overridden SnowflakeService, entities then get
    // their IDs from the replacement.
    const generator = whenBuilt<IdGenerator>(moduleRef, SnowflakeService);
    const providers = providersOf(modules);
    this.#app = new NestApp(providers, generator);
    const unbuilt = providers.filter((provider) => provider.instance() == null);
    const settled = generator.finally(() => clearTimeout(this.#slowStart));
    const served = settled.then((started) => this.#app.serve(started));
    this.#factoriesBuilt = Promise.all([served, ...unbuilt.map((provider) => provider.built())]);
    this.#factoriesBuilt.catch(() => this.#stop());
  }

  async start(moduleOptions: SnowflakeModuleOptions = {}): Promise<IdGenerator> {
    if (moduleOptions.generator) return checkShared(moduleOptions);
    const options = generatorOptions(moduleOptions);
    this.#app.configure(resolvePoolSettings(options));
    options.store ??= await this.#app.findStore(moduleOptions.dataSource);
    clearTimeout(this.#slowStart);
    const service = (this.#started = new SnowflakeService(options));
    service.on('*', (event) => this.#logger[event.level](event.message));
    // A provider may have failed before the service existed, in which case #stop() did not close
    // it.
    this.#factoriesBuilt.catch(() => service.close());
    await service.start();
    return service;
  }

  async onModuleInit(): Promise<void> {
    try {
      this.#app.finishStart();
    } catch (error) {
      await this.#stop();
      throw error;
    }
  }

  /** Nest calls this hook last, when the servers have answered the requests that were in flight. */
  onApplicationShutdown(): Promise<void> {
    return this.#stop();
  }

  async #stop(): Promise<void> {
    clearTimeout(this.#slowStart);
    this.#app.detach();
    await this.#started?.close();
  }
}

function checkShared(options: SnowflakeModuleOptions): IdGenerator {
  const alone = Object.values(generatorOptions(options)).every((value) => value === undefined);
  if (alone && typeof options.generator?.nextIdsAsync === 'function') return options.generator;
  throw invalidOption(
    '`generator` takes what `await createGenerator(…)` gives. Pass the other options to that call.',
  );
}
