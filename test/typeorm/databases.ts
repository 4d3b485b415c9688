import { afterAll, beforeAll } from '@jest/globals';
import { startMysql } from '../support/mysql.js';
import { startPostgres } from '../support/postgres.js';

/** TypeORM's `type`. On one MariaDB server, `mariadb` uses RETURNING and `mysql` does not. */
export type Dialect = 'postgres' | 'mariadb' | 'mysql';

export const SERVERS = [
  { program: 'postgresql', dialects: ['postgres'] },
  { program: 'mysql-server', dialects: ['mysql'] },
  { program: 'mariadb-server', dialects: ['mariadb', 'mysql'] },
] as const;

const QUICK_INNODB = { 'innodb-flush-log-at-trx-commit': 0, 'innodb-file-per-table': 0 };

const START = {
  postgresql: () => startPostgres({ fsync: 'off' }),
  'mysql-server': () => startMysql('mysql-server', { ...QUICK_INNODB, 'sync-binlog': 0 }),
  'mariadb-server': () =>
    startMysql('mariadb-server', {
      ...QUICK_INNODB,
      'debug-no-sync': 1,
      'character-set-server': 'utf8mb4',
    }),
};

/** One server for the enclosing `describe`. The result makes an empty database and gives its URL. */
export function useDatabases(program: keyof typeof START) {
  let server: { createDatabase(): Promise<string>; stop(): Promise<unknown> };
  beforeAll(async () => void (server = await START[program]()));
  afterAll(() => server.stop());
  return () => server.createDatabase();
}

/** Tests quote names as Postgres does. */
export const sqlFor = (dialect: Dialect, sql: string) =>
  dialect === 'postgres' ? sql : sql.replaceAll('"', '`');
