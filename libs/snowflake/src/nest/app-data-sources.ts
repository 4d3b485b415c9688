import type { ModulesContainer } from '@nestjs/core';
import type { DataSource } from 'typeorm';
import type { Layout } from '../id/layout.js';
import type { LeaseStore } from '../lease/store.js';
import { storeOf } from '../typeorm/data-source-store.js';
import type { DataSourceLike } from '../typeorm/generators.js';
import { checkFits, snowflakeEntities } from '../typeorm/id-columns.js';
import { deferred, type Deferred } from './deferred.js';
import { type ProviderWrapper, providersOf, whenBuilt } from './providers.js';

type Options = Record<string, unknown>;

/** A provider that gives a DataSource, once that has connected and run its migrations. */
interface Slot {
  provider: ProviderWrapper;
  /** The DataSource, as soon as either Nest or an insert of its own shows it. */
  early: Deferred<unknown>;
  built: boolean;
}

const DATABASE_OPTIONS = ['type', 'url', 'host', 'port', 'database', 'replication'];

/** The DataSources of one Nest app, found without loading TypeORM. */
export class AppDataSources {
  readonly #providers: ProviderWrapper[];
  readonly #slots: Slot[];

  constructor(modules: ModulesContainer) {
    this.#providers = providersOf(modules);
    this.#slots = this.#providers.filter(givesDataSource).sort(byPreference).map(watch);
  }

  /** A store in the default DataSource's database, else in the first Postgres one by name. */
  async leaseStore(): Promise<LeaseStore | undefined> {
    for (const { early } of this.#slots) {
      const dataSource = await early.promise;
      if (isDataSource(dataSource) && dataSource.options.type === 'postgres') {
        return storeOf(dataSource);
      }
    }
    return undefined;
  }

  /** Called when a DataSource needs an ID before its provider is built. */
  announce(dataSource: DataSourceLike): void {
    this.#pendingSlotOf(dataSource)?.slot.early.resolve(dataSource);
  }

  claimTo(dataSource: DataSourceLike): number {
    if (this.#providers.some(({ instance }) => instance === dataSource)) return Infinity;
    return this.#pendingSlotOf(dataSource)?.likeness ?? 0;
  }

  usesDatabaseOf({ options }: DataSourceLike): boolean {
    return this.#provided().some((own) =>
      DATABASE_OPTIONS.every(
        (name) => Reflect.get(own.options, name) === Reflect.get(options, name),
      ),
    );
  }

  checkColumns(layout: Layout): void {
    for (const metadata of this.#provided().flatMap((it) => it.entityMetadatas)) {
      for (const id of snowflakeEntities.get(metadata)?.generated ?? []) checkFits(id, layout);
    }
  }

  #provided(): DataSource[] {
    return this.#providers.map(({ instance }): unknown => instance).filter(isDataSource);
  }

  #pendingSlotOf({ options }: DataSourceLike): { slot: Slot; likeness: number } | undefined {
    return this.#slots
      .filter(({ built }) => !built)
      .map((slot) => ({ slot, likeness: likeness(optionsOf(slot), options as Options) }))
      .filter((match) => match.likeness > 0)
      .sort((a, b) => b.likeness - a.likeness)[0];
  }
}

/** The tokens of @nestjs/typeorm, and the one that Nest's manual uses for TypeORM without it. */
function givesDataSource({ token, host }: ProviderWrapper): boolean {
  if (typeof token === 'function') return token.name === 'DataSource';
  if (token === 'DATA_SOURCE') return true;
  return host?.name === 'TypeOrmCoreModule' && String(token).endsWith('DataSource');
}

/** Independent of the order of imports, so that reordering them does not move the leases. */
function byPreference(a: ProviderWrapper, b: ProviderWrapper): number {
  const [first, second] = [a, b].map(({ token }) => (typeof token === 'string' ? token : ''));
  return Number(first > second) - Number(first < second);
}

function watch(provider: ProviderWrapper): Slot {
  const slot = { provider, early: deferred<unknown>(), built: false };
  whenBuilt(provider).then(() => {
    slot.built = true;
    slot.early.resolve(provider.instance);
  }, slot.early.reject);
  return slot;
}

/** Empty for a provider of the user's own, and unset until @nestjs/typeorm has its options. */
function optionsOf({ provider }: Slot): Options | null | undefined {
  const options = provider.host?.providers.get('TypeOrmModuleOptions');
  return options ? (options.instance as Options | null) : {};
}

/** 0 if a DataSource cannot have been made from `declared`; else the more alike, the higher. */
function likeness(declared: Options | null | undefined, actual: Options): number {
  if (!declared) return 0;
  const same = (name: string): boolean => declared[name] === actual[name];
  if (DATABASE_OPTIONS.some((name) => declared[name] !== undefined && !same(name))) return 0;
  return 1 + Object.keys(declared).filter(same).length;
}

function isDataSource(value: unknown): value is DataSource {
  // Reading the descriptor leaves alone any provider that is a proxy with traps of its own.
  const mark = Object.getOwnPropertyDescriptor(Object(value), '@instanceof');
  return mark?.value === Symbol.for('DataSource');
}
