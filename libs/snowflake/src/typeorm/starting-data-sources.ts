import type { AppProvider } from '../generator/orm-plugin.js';
import { SnowflakeError } from '../id/error.js';
import { hasName } from './data-source-providers.js';
import type { DataSourceLike } from './generators.js';

/** How long an insert waits for the other DataSources to connect, and so rule themselves out. */
const PATIENCE_MS = 15_000;

/**
 * A provider gives its DataSource only after the migrations, yet a migration's insert needs a
 * lease from that DataSource. So the insert shows whose it is: by its name, or as the last one left.
 */
export class StartingDataSources {
  /** How many providers are still being built. */
  pending = 0;
  readonly #shown = new Map<AppProvider, Deferred>();
  #unnamed = deferred();

  watch(provider: AppProvider): void {
    if (this.#shown.has(provider)) return;
    const shown = deferred();
    this.#shown.set(provider, shown);
    this.pending++;
    void provider
      .built()
      .then(shown.resolve, shown.reject)
      .finally(() => this.pending--);
  }

  noteInsert(dataSource: DataSourceLike): void {
    const name: unknown = Reflect.get(dataSource.options, 'name');
    const named = [...this.#shown].find(([provider]) => hasName(provider, name));
    (named?.[1] ?? this.#unnamed).resolve(dataSource);
  }

  async dataSourceOf(provider: AppProvider, isChosen: boolean): Promise<unknown> {
    const shown = this.#shown.get(provider)!.promise;
    const dataSource = await Promise.race([shown, this.#unnamed.promise]);
    // Providers that inject one another, as an alias does, do not run at the same time.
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
}

function injects(consumer: AppProvider, { token }: AppProvider): boolean {
  return consumer.injects.includes(token);
}

type Deferred = Record<'resolve' | 'reject', (value: unknown) => void> & {
  promise: Promise<unknown>;
};

/** `Promise.withResolvers`, which Node 20 lacks. A rejection that nobody awaits is harmless. */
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
