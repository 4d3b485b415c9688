import {
  Inject,
  Injectable,
  Logger,
  type OnApplicationShutdown,
  type OnModuleInit,
} from '@nestjs/common';
import { ModulesContainer } from '@nestjs/core';
import type { IdGenerator } from '../generator/id-generator.js';
import { layoutOf } from '../generator/options.js';
import type { Layout } from '../id/layout.js';
import { type DataSourceLike, type NestApp, registerApp } from '../typeorm/generators.js';
import { AppDataSources } from './app-data-sources.js';
import { deferred } from './deferred.js';
import { onProviderFailure } from './providers.js';
import type { SnowflakeModuleOptions } from './snowflake.options.js';
import { SnowflakeService } from './snowflake.service.js';

const SLOW_START_MS = 15_000;

/** Nest reports a failed start at once, so a second attempt could find the worker ID still held. */
let releasesAfterFailure: Promise<unknown> | undefined;

/**
 * Starts and stops the app's generator, and offers it to the app's entities. It depends on neither
 * the options nor a DataSource, so it is there when `migrationsRun` makes the first insert.
 */
@Injectable()
export class SnowflakeLifecycle implements NestApp, OnModuleInit, OnApplicationShutdown {
  layout: Layout | undefined;
  readonly #logger = new Logger('Snowflake');
  readonly #dataSources: AppDataSources;
  readonly #served = deferred<IdGenerator>();
  readonly #unregister = registerApp(this);
  readonly #slowStart = setTimeout(() => this.#warnOfCycle(), SLOW_START_MS);
  #started: SnowflakeService | undefined;
  #failed = false;

  constructor(@Inject(ModulesContainer) modules: ModulesContainer) {
    this.#dataSources = new AppDataSources(modules);
    // Nest calls no hook when start-up fails, and returns no app that could be closed.
    onProviderFailure(modules, (error) => {
      this.#failed = true;
      this.#served.reject(error);
      releasesAfterFailure = Promise.allSettled([releasesAfterFailure, this.#stop()]);
    });
  }

  async start(moduleOptions: SnowflakeModuleOptions = {}): Promise<SnowflakeService> {
    const { interceptor: _, ...options } = moduleOptions;
    this.layout = layoutOf(options);
    options.store ??= await Promise.race([this.#dataSources.leaseStore(), this.#failure()]);
    clearTimeout(this.#slowStart);
    await releasesAfterFailure;
    if (this.#failed) await this.#failure();
    const service = (this.#started = new SnowflakeService(options));
    service.on('*', (event) => this.#logger[event.level](event.message));
    try {
      await Promise.race([service.start(), this.#failure()]);
    } catch (error) {
      await this.#stop();
      throw error;
    }
    return service;
  }

  serve(service: IdGenerator): void {
    clearTimeout(this.#slowStart);
    this.layout = service.layout;
    this.#served.resolve(service);
  }

  generatorFor(dataSource: DataSourceLike): Promise<IdGenerator> {
    if (!this.#started) this.#dataSources.announce(dataSource);
    return this.#served.promise;
  }

  claimTo(dataSource: DataSourceLike): number {
    return this.#dataSources.claimTo(dataSource);
  }

  usesDatabaseOf(dataSource: DataSourceLike): boolean {
    return this.#dataSources.usesDatabaseOf(dataSource);
  }

  async onModuleInit(): Promise<void> {
    try {
      if (this.layout) this.#dataSources.check(this.layout);
    } catch (error) {
      await this.#stop();
      throw error;
    }
  }

  /** The last hook: by now the servers have answered the requests that were in flight. */
  onApplicationShutdown(): Promise<void> {
    return this.#stop();
  }

  async #stop(): Promise<void> {
    clearTimeout(this.#slowStart);
    this.#unregister();
    await this.#started?.close();
  }

  /** Rejects if a provider fails. Until `start` has returned, nothing else settles it. */
  #failure(): Promise<undefined> {
    return this.#served.promise.then(() => undefined);
  }

  #warnOfCycle(): void {
    this.#logger.warn(
      "Still waiting for the module's options or the app's DataSource. If the DataSource injects " +
        'SnowflakeService, or waits for an ID in a migration, give SnowflakeModule a `store`, ' +
        'in options that do not depend on that DataSource.',
    );
  }
}
