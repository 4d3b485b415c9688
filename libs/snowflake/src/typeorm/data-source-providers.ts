import type { AppProvider } from '../generator/orm-plugin.js';

/** An app's DataSource providers: the default first, then by name, whatever the order of imports. */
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

/** The tokens of @nestjs/typeorm, and the one that Nest's manual uses for TypeORM without it. */
function isDataSourceToken(token: unknown, all: AppProvider[]): boolean {
  if (token === 'DATA_SOURCE' || isDataSourceClass(token)) return true;
  if (typeof token !== 'string' || !token.endsWith('DataSource')) return false;
  // Other things go by such names too, but only TypeORM's come with an EntityManager.
  return all.some((other) => other.token === token.replace(/DataSource$/, 'EntityManager'));
}

/** By a method of its own: a minifier renames the class, and importing it would load TypeORM. */
function isDataSourceClass(token: unknown): boolean {
  return typeof token === 'function' && Object.hasOwn(token.prototype ?? {}, 'createEntityManager');
}
