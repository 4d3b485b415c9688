import type { IdGenerator } from 'nestjs-snowflake-id/core';
import type { DataSource, EntityManager } from 'typeorm';
import type { Dialect } from '../../support/databases.js';
import type { Entities, PropertyType } from '../entities.js';

export interface Context extends Entities {
  type: PropertyType;
  dialect: Dialect;
  dataSource: DataSource;
  db: EntityManager;
  generator: IdGenerator;
  /** An ID in the property's type. */
  own(this: void, id: string | bigint): any;
  /** An ID in the other type. */
  other(this: void, id: string | bigint): any;
  /** One column as the database has it, read without TypeORM's conversions, in the property's type. */
  stored(this: void, sql: string): Promise<any[]>;
  /** The statements that `action` sends. */
  queriesOf(this: void, action: () => Promise<unknown>): Promise<string[]>;
}

export type Cases = Record<string, (context: Context) => Promise<void>>;

/** A case runs everywhere, unless its name starts with a list such as `[postgres, mariadb]`. */
export function casesFor(dialect: Dialect, cases: Cases) {
  const dialectsOf = (name: string) => /^\[(.*?)]/.exec(name)?.[1].split(', ') ?? [dialect];
  return Object.entries(cases).filter(([name]) => dialectsOf(name).includes(dialect));
}

/** Above 2^53 and odd, so a double cannot hold it. */
export const BIG = '1808480519873105921';
