import type { ModulesContainer } from '@nestjs/core';
import type { DataSource } from 'typeorm';
import { SnowflakeError } from '../id/error.js';
import type { Layout } from '../id/layout.js';
import type { LeaseStore } from '../lease/store.js';
import { storeOf } from '../typeorm/data-source-store.js';
import type { DataSourceLike } from '../typeorm/generators.js';
import { checkFits, snowflakeEntities } from '../typeorm/id-columns.js';
import { type DataSourceSlot, sameDatabase, slotsAmong } from './data-source-slot.js';
import { type ProviderWrapper, providersOf } from './providers.js';

/** The DataSources of one Nest app, found without loading TypeORM. */
export class AppDataSources {
  readonly #providers: ProviderWrapper[];
  readonly #slots: DataSourceSlot[];
  #leasing: { slot: DataSourceSlot; dataSource: DataSource } | undefined;

  constructor(modules: ModulesContainer) {
    this.#providers = providersOf(modules);
    this.#slots = slotsAmong(this.#providers);
  }

  /** A store in the database of the first DataSource that is on Postgres. */
  async leaseStore(): Promise<LeaseStore | undefined> {
    for (const slot of this.#slots) {
      const dataSource = await slot.early.promise;
      if (!isDataSource(dataSource) || dataSource.options.type !== 'postgres') continue;
      this.#leasing = { slot, dataSource };
      return storeOf(dataSource);
    }
    return undefined;
  }

  /** Called when a DataSource needs an ID before its provider is built, as in a migration. */
  announce(dataSource: DataSourceLike): void {
    const likeliest = this.#likeliestSlots(dataSource);
    if (likeliest.length === 1) likeliest[0].early.resolve(dataSource);
    if (likeliest.length <= 1) return;
    // The slots that are not held up by this insert will finish, and so rule themselves out.
    void Promise.race(likeliest.map((slot) => slot.whenBuilt)).then(() =>
      this.announce(dataSource),
    );
  }

  claimTo(dataSource: DataSourceLike): number {
    if (this.#providers.some(({ instance }) => instance === dataSource)) return Infinity;
    return this.#likeliestSlots(dataSource)[0]?.likenessTo(dataSource) ?? 0;
  }

  usesDatabaseOf(dataSource: DataSourceLike): boolean {
    return this.#provided().some((own) => sameDatabase(own, dataSource));
  }

  /** What can be checked only when every provider is built. */
  check(layout: Layout): void {
    for (const metadata of this.#provided().flatMap((it) => it.entityMetadatas)) {
      for (const id of snowflakeEntities.get(metadata)?.generated ?? []) checkFits(id, layout);
    }
    const built: unknown = this.#leasing?.slot.provider.instance;
    if (!isDataSource(built) || sameDatabase(built, this.#leasing!.dataSource)) return;
    throw new SnowflakeError(
      'NO_STORE',
      'A DataSource on another database inserted an entity during start-up, and was taken for the ' +
        "app's own. Say where to lease: SnowflakeModule.forRoot({ store: postgresStore(…) }).",
    );
  }

  #provided(): DataSource[] {
    return this.#providers.map(({ instance }): unknown => instance).filter(isDataSource);
  }

  #likeliestSlots(dataSource: DataSourceLike): DataSourceSlot[] {
    const best = Math.max(1, ...this.#slots.map((slot) => slot.likenessTo(dataSource)));
    return this.#slots.filter((slot) => slot.likenessTo(dataSource) === best);
  }
}

function isDataSource(value: unknown): value is DataSource {
  // Reading the descriptor leaves alone any provider that is a proxy with traps of its own.
  const mark = Object.getOwnPropertyDescriptor(Object(value), '@instanceof');
  return mark?.value === Symbol.for('DataSource');
}
