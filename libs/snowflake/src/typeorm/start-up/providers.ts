import type { DataSource } from 'typeorm';

const DATABASE_OPTIONS = ['type', 'url', 'host', 'port', 'socketPath', 'database', 'replication'];
const DATA_SOURCE_FIELDS = ['entityMetadatas', 'subscribers', 'driver', 'manager', 'options'];

/** One provider of a Nest app. */
export interface AppProvider {
  readonly token: unknown;
  /** The tokens that its factory waits for. */
  readonly injects: unknown[];
  /** The provider's value, once it is built. */
  instance(): unknown;
  /** Resolves when the provider is built, and rejects if it cannot be. */
  built(): Promise<unknown>;
}

/** The part of a DataSource that is needed here. It keeps TypeORM out of the published types. */
export interface DataSourceLike {
  readonly options: object;
}

/**
 * Lists an app's DataSource providers: the default one first, and the others by name. The order of
 * the app's imports makes no difference.
 */
export function dataSourceProviders(all: AppProvider[]): AppProvider[] {
  const nameOf = ({ token }: AppProvider): string => (typeof token === 'string' ? token : '');
  return all
    .filter(({ token }) => isDataSourceToken(token, all))
    .sort((a, b) => Number(nameOf(a) > nameOf(b)) - Number(nameOf(a) < nameOf(b)));
}

/** Whether `@InjectDataSource(name)` asks for this provider. */
export function hasName({ token }: AppProvider, name: unknown): boolean {
  if (name === 'default') return isDataSourceClass(token);
  return typeof name === 'string' && token === `${name}DataSource`;
}

export function isDataSource(value: unknown): value is DataSource {
  // No field is read, because a provider may be a proxy that throws on a field that it lacks.
  return DATA_SOURCE_FIELDS.every((field) => Object.hasOwn(Object(value), field));
}

export function sameDatabase(
  { options: a }: DataSourceLike,
  { options: b }: DataSourceLike,
): boolean {
  return DATABASE_OPTIONS.every((name) => Reflect.get(a, name) === Reflect.get(b, name));
}

/**
 * Accepts the tokens of @nestjs/typeorm. It also accepts 'DATA_SOURCE', which Nest's manual uses
 * for TypeORM without that package.
 */
function isDataSourceToken(token: unknown, all: AppProvider[]): boolean {
  if (token === 'DATA_SOURCE' || isDataSourceClass(token)) return true;
  if (typeof token !== 'string' || !token.endsWith('DataSource')) return false;
  // Other providers may have such a name too. Only TypeORM's has a matching EntityManager.
  return all.some((other) => other.token === token.replace(/DataSource$/, 'EntityManager'));
}

/**
 * Recognises the class by one of its methods. Its name is no help, because a minifier changes it.
 * Importing the class would load TypeORM, which the app may not have.
 */
function isDataSourceClass(token: unknown): boolean {
  return typeof token === 'function' && Object.hasOwn(token.prototype ?? {}, 'createEntityManager');
}
