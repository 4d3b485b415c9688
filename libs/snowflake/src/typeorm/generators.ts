import type { IdGenerator } from '../generator/id-generator.js';
import { SnowflakeError } from '../id/error.js';
import type { Layout } from '../id/layout.js';
import { processWide } from './process-wide.js';

/** The part of a DataSource that is needed here, so that these types do not depend on TypeORM. */
export interface DataSourceLike {
  readonly options: object;
}

export interface IdSource {
  /** Undefined until an app's options are known. */
  readonly layout: Layout | undefined;
  generatorFor(dataSource: DataSourceLike): IdGenerator | Promise<IdGenerator>;
}

export interface NestApp extends IdSource {
  /** Infinity if the app provides the DataSource; above 0 if it is about to, higher if surer. */
  claimTo(dataSource: DataSourceLike): number;
  usesDatabaseOf(dataSource: DataSourceLike): boolean;
}

interface Given extends IdSource {
  dataSource: DataSourceLike | undefined;
}

const { given, apps, owners } = processWide('generators', {
  given: new Set<Given>(),
  apps: new Set<NestApp>(),
  owners: new WeakMap<DataSourceLike, NestApp>(),
});

/**
 * Makes entities take their IDs from `generator`: those of one DataSource, or of every DataSource
 * that no Nest app provides. Returns a function that undoes it.
 */
export function useGenerator(generator: IdGenerator, dataSource?: DataSourceLike): () => void {
  if (typeof generator?.nextIdsAsync !== 'function') {
    throw new SnowflakeError(
      'INVALID_ARGUMENT',
      'useGenerator needs a generator. Await it first: useGenerator(await createGenerator(…)).',
    );
  }
  const entry = { dataSource, layout: generator.layout, generatorFor: () => generator };
  given.add(entry);
  return () => void given.delete(entry);
}

/** Returns a function that removes the app again. */
export function registerApp(app: NestApp): () => void {
  apps.add(app);
  return () => void apps.delete(app);
}

export function findIdSource(dataSource: DataSourceLike): IdSource | undefined {
  return (
    lastGivenFor(dataSource) ??
    ownerOf(dataSource) ??
    lastGivenFor(undefined) ??
    // A closed app refuses, where another app would issue IDs of another store or layout.
    owners.get(dataSource) ??
    nearestApp(dataSource)
  );
}

function lastGivenFor(dataSource: DataSourceLike | undefined): Given | undefined {
  return [...given].findLast((entry) => entry.dataSource === dataSource);
}

function ownerOf(dataSource: DataSourceLike): NestApp | undefined {
  const known = owners.get(dataSource);
  if (known && apps.has(known)) return known;
  const [best] = [...apps]
    .map((app) => ({ app, claim: app.claimTo(dataSource) }))
    .filter(({ claim }) => claim > 0)
    .sort((a, b) => b.claim - a.claim);
  if (best?.claim === Infinity) owners.set(dataSource, best.app);
  return best?.app;
}

/** For a DataSource that is made by hand while apps run. */
function nearestApp(dataSource: DataSourceLike): NestApp | undefined {
  const running = [...apps];
  if (running.length <= 1) return running[0];
  const sharing = running.filter((app) => app.usesDatabaseOf(dataSource));
  if (sharing.length === 1) return sharing[0];
  throw new SnowflakeError(
    'NO_GENERATOR',
    `${running.length} Nest apps run in this process, and none of them provides this DataSource. ` +
      'Choose its generator: useGenerator(app.get(SnowflakeService), dataSource).',
  );
}
