import type { DataSource } from 'typeorm';
import { invalidOption, SnowflakeError } from '../../id/error.js';
import type { LeaseStore } from '../../lease/store.js';
import { isMysql, isPostgres } from '../dialect.js';
import {
  type AppProvider,
  dataSourceProviders,
  hasName,
  isDataSource,
  sameDatabase,
} from './providers.js';
import type { StartingDataSources } from './starting-data-sources.js';
import { storeOf } from './store-of.js';

export interface FoundStore {
  store: LeaseStore | undefined;
  /** Call it when every provider is built. It throws if the lease is in the wrong database. */
  confirm: () => void;
}

/**
 * Chooses the DataSource that holds a Nest app's lease:
 *
 * 1. the one that `choice`, the `dataSource` option, names;
 * 2. the first on Postgres, so that adding a MySQL DataSource never moves an app's leases;
 * 3. the first on MySQL.
 */
export async function findStore(
  all: AppProvider[],
  starting: StartingDataSources,
  choice: unknown,
): Promise<FoundStore> {
  const chosen = choice === undefined ? undefined : [providerNamed(choice, all)];
  let best: { provider: AppProvider; dataSource: DataSource } | undefined;
  const isBetter = (value: unknown): value is DataSource =>
    rankOf(value) > rankOf(best?.dataSource);

  for (const provider of chosen ?? dataSourceProviders(all)) {
    const dataSource = await starting.dataSourceOf(provider, chosen !== undefined);
    if (chosen && !isDataSource(dataSource)) throw notADataSource();
    if (isBetter(dataSource)) best = { provider, dataSource };
    if (best && isPostgres(best.dataSource)) break;
  }

  function confirm(): void {
    const missed = (chosen ?? all).find((provider) => isBetter(provider.instance()));
    if (missed) throw missedDataSource(missed, best !== undefined);
    const built = best?.provider.instance();
    if (isDataSource(built) && !sameDatabase(built, best!.dataSource)) throw mistaken();
  }
  return { store: best && storeOf(best.dataSource), confirm };
}

/** Postgres ranks above MySQL. Anything else ranks 0, and cannot hold a lease. */
function rankOf(value: unknown): number {
  if (!isDataSource(value)) return 0;
  return isPostgres(value) ? 2 : Number(isMysql(value));
}

function providerNamed(choice: unknown, all: AppProvider[]): AppProvider {
  const provider = all.find((it) => hasName(it, choice) || it.token === choice);
  if (!provider) throw notADataSource();
  return provider;
}

function notADataSource(): SnowflakeError {
  return invalidOption(
    'The option `dataSource` names no DataSource of this app. Give the `name` from its ' +
      'TypeOrmModule, or the token of the provider that makes it.',
  );
}

function missedDataSource({ token }: AppProvider, leasesFromMysql: boolean): SnowflakeError {
  const name = typeof token === 'function' ? token.name : String(token);
  const [outcome, otherChoice] = leasesFromMysql
    ? ['it would lease from MySQL and not from that Postgres', "the MySQL DataSource's name"]
    : ['its workerId would be checked on this host only', 'ask for `store: localStore()`'];
  return new SnowflakeError(
    'NO_STORE',
    `The app has a DataSource under the token ${name}, yet ${outcome}. Pass that token as ` +
      `\`dataSource\`, or ${otherChoice}.`,
  );
}

function mistaken(): SnowflakeError {
  return new SnowflakeError(
    'NO_STORE',
    'A DataSource on another database inserted an entity during start-up, and was taken for the ' +
      "app's own. Say where to lease: give SnowflakeModule a `store`, such as postgresStore(…) or " +
      'mysqlStore(…).',
  );
}
