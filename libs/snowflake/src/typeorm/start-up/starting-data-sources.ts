import { SnowflakeError } from '../../id/error.js';
import { type AppProvider, type DataSourceLike, hasName } from './providers.js';

/** How long a migration's insert waits for the app's other DataSources to connect. */
const PATIENCE_MS = 15_000;

/**
 * Gets hold of a provider's DataSource, even while that is still running its migrations.
 *
 * A provider returns its DataSource only after the migrations. But a migration that inserts needs
 * an ID, and so a lease from that very DataSource. So the insert hands its DataSource over. The
 * name tells which provider it belongs to. If it has no name, it belongs to the one provider that
 * is left when all the others have connected.
 */
export class StartingDataSources {
  /** How many providers are still being built. */
  pending = 0;
  readonly #shown = new Map<AppProvider, Deferred>();
  readonly #unnamed = deferred();

  constructor(providers: AppProvider[]) {
    for (const provider of providers) this.#watch(provider);
  }

  noteInsert(dataSource: DataSourceLike): void {
    const name: unknown = Reflect.get(dataSource.options, 'name');
    const named = [...this.#shown].find(([provider]) => hasName(provider, name));
    (named?.[1] ?? this.#unnamed).resolve(dataSource);
  }

  async dataSourceOf(provider: AppProvider, isChosen: boolean): Promise<unknown> {
    const shown = (this.#shown.get(provider) ?? this.#watch(provider)).promise;
    const dataSource = await Promise.race([shown, this.#unnamed.promise]);
    // If one provider injects another, as an alias does, the two never start at the same time. So
    // neither waits for the other here.
    const others = [...this.#shown]
      .filter(
        ([other]) => other !== provider && !injects(other, provider) && !injects(provider, other),
      )
      .map(([, { promise }]) => promise);
    let timer: NodeJS.Timeout | undefined;
    const impatience = new Promise((resolve, reject) => {
      timer = setTimeout(() => (isChosen ? resolve(dataSource) : reject(unclear())), PATIENCE_MS);
    });
    const lastLeft = Promise.all(others).then(() => dataSource);
    return Promise.race([shown, lastLeft, impatience]).finally(() => clearTimeout(timer));
  }

  #watch(provider: AppProvider): Deferred {
    const shown = deferred();
    this.#shown.set(provider, shown);
    this.pending++;
    void provider
      .built()
      .then(shown.resolve, shown.reject)
      .finally(() => this.pending--);
    return shown;
  }
}

function injects(consumer: AppProvider, { token }: AppProvider): boolean {
  return consumer.injects.includes(token);
}

type Deferred = Record<'resolve' | 'reject', (value: unknown) => void> & {
  promise: Promise<unknown>;
};

/**
 * Stands in for `Promise.withResolvers`, which Node 20 lacks. The promise may be rejected while
 * nobody awaits it.
 */
function deferred(): Deferred {
  let resolvers!: Omit<Deferred, 'promise'>;
  const promise = new Promise((resolve, reject) => (resolvers = { resolve, reject }));
  promise.catch(() => {});
  return { promise, ...resolvers };
}

function unclear(): SnowflakeError {
  return new SnowflakeError(
    'NO_STORE',
    'A migration needs an ID while several DataSources are starting, and it is not clear which ' +
      "of them runs it. Say where to lease: SnowflakeModule.forRoot({ dataSource: 'default' }) " +
      'or, if several of them insert, pass a `store`.',
  );
}
