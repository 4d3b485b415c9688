import type { DataSourceLike } from '../typeorm/generators.js';
import { deferred } from './deferred.js';
import { type ProviderWrapper, whenBuilt } from './providers.js';

type Options = Record<string, unknown>;

const DATABASE_OPTIONS = ['type', 'url', 'host', 'port', 'database', 'replication'];

/** A provider that gives a DataSource, but only once that has connected and run its migrations. */
export class DataSourceSlot {
  /** The DataSource, as soon as either Nest or an insert of its own shows it. */
  readonly early = deferred<unknown>();
  readonly whenBuilt: Promise<void>;
  #built = false;

  constructor(readonly provider: ProviderWrapper) {
    this.whenBuilt = whenBuilt(provider)
      .then(() => this.early.resolve(provider.instance), this.early.reject)
      .finally(() => (this.#built = true));
  }

  /** 0 if this slot cannot be building that DataSource; else the more alike, the higher. */
  likenessTo({ options }: DataSourceLike): number {
    // A provider of the user's own declares nothing. That of @nestjs/typeorm may not be there yet.
    const source = this.provider.host?.providers.get('TypeOrmModuleOptions');
    const declared = (source ? source.instance : {}) as Options | null;
    if (this.#built || !declared) return 0;
    const same = (name: string): boolean => declared[name] === (options as Options)[name];
    if (DATABASE_OPTIONS.some((name) => declared[name] !== undefined && !same(name))) return 0;
    return 1 + Object.keys(declared).filter(same).length;
  }
}

/** The default DataSource first, then by name, so that reordering imports does not move leases. */
export function slotsAmong(providers: ProviderWrapper[]): DataSourceSlot[] {
  const nameOf = ({ token }: ProviderWrapper): string => (typeof token === 'string' ? token : '');
  return providers
    .filter(givesDataSource)
    .sort((a, b) => Number(nameOf(a) > nameOf(b)) - Number(nameOf(a) < nameOf(b)))
    .map((provider) => new DataSourceSlot(provider));
}

export function sameDatabase(a: DataSourceLike, b: DataSourceLike): boolean {
  return DATABASE_OPTIONS.every(
    (name) => (a.options as Options)[name] === (b.options as Options)[name],
  );
}

/** The tokens of @nestjs/typeorm, and the one that Nest's manual uses for TypeORM without it. */
function givesDataSource({ token, host }: ProviderWrapper): boolean {
  if (typeof token === 'function') return token.name === 'DataSource';
  if (token === 'DATA_SOURCE') return true;
  return host?.name === 'TypeOrmCoreModule' && String(token).endsWith('DataSource');
}
