import type { Layout } from '../id/layout.js';
import type { LeaseStore } from '../lease/store.js';
import type { IdGenerator } from './id-generator.js';

/** What the Nest module needs of an ORM. A plug-in is made for one `App`, and gives its inserts IDs. */
export interface OrmPlugin {
  /** A store in the app's database, if it can hold one. `choice` is the `dataSource` option. */
  findStore(choice: unknown): Promise<LeaseStore | undefined>;
  /** Refuses a wrong set-up. It is called once every provider is built. */
  check(): void;
  /** Stops offering the app's generator. */
  detach(): void;
}

/** What a plug-in is told of the app. */
export interface App {
  readonly providers: AppProvider[];
  readonly generator: Promise<IdGenerator>;
  /** Known from the options, before the generator has started. */
  layout?: Layout;
}

export interface AppProvider {
  readonly token: unknown;
  /** The tokens that its factory waits for. */
  readonly injects: unknown[];
  /** What it gives, once it is built. */
  instance(): unknown;
  /** Rejects if it cannot be built. */
  built(): Promise<unknown>;
}
