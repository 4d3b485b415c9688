import { afterAll, beforeAll } from '@jest/globals';
import { type MysqlProgram, type MysqlServer, type MysqlSettings, startMysql } from './mysql.js';
import { type PostgresServer, startPostgres } from './postgres.js';

/** TypeORM's `type`. On one MariaDB server, `mariadb` uses RETURNING and `mysql` does not. */
export type Dialect = 'postgres' | 'mariadb' | 'mysql';

export const SERVERS = [
  { program: 'postgresql', dialects: ['postgres'] },
  { program: 'mysql-server', dialects: ['mysql'] },
  { program: 'mariadb-server', dialects: ['mariadb', 'mysql'] },
] as const;

/** Each server as it comes, and MySQL's also with no strict mode, which is the default on RDS. */
export const SERVER_MODES = SERVERS.flatMap(({ program, dialects: [dialect] }) => {
  const usual = { program, dialect, name: program as string, settings: {} as MysqlSettings };
  const lax = { ...usual, name: `${program} with no strict mode`, settings: { 'sql-mode': '' } };
  return dialect === 'postgres' ? [usual] : [usual, lax];
});

const QUICK_INNODB = { 'innodb-flush-log-at-trx-commit': 0, 'innodb-file-per-table': 0 };

const START = {
  postgresql: () => startPostgres({ fsync: 'off' }),
  'mysql-server': (settings: MysqlSettings) =>
    startMysql('mysql-server', { ...QUICK_INNODB, 'sync-binlog': 0, ...settings }),
  'mariadb-server': (settings: MysqlSettings) =>
    startMysql('mariadb-server', {
      ...QUICK_INNODB,
      'debug-no-sync': 1,
      'character-set-server': 'utf8mb4',
      ...settings,
    }),
};

/** One server for the enclosing `describe`. The result makes an empty database and gives its URL. */
export function useDatabases(program: keyof typeof START, settings: MysqlSettings = {}) {
  let server: { createDatabase(): Promise<string>; stop(): Promise<unknown> };
  beforeAll(async () => void (server = await START[program](settings)));
  afterAll(() => server.stop());
  return () => server.createDatabase();
}

/** One server for the enclosing `describe`. */
export function usePostgres() {
  let server: PostgresServer;
  beforeAll(async () => void (server = await startPostgres({ fsync: 'off' })));
  afterAll(() => server.stop());
  return () => server;
}

/** One server for the enclosing `describe`. */
export function useMysql(program: MysqlProgram, settings?: MysqlSettings) {
  let server: MysqlServer;
  beforeAll(async () => void (server = await startMysql(program, settings)));
  afterAll(() => server.stop());
  return () => server;
}

/** Tests quote names as Postgres does. */
export const sqlFor = (dialect: Dialect, sql: string) =>
  dialect === 'postgres' ? sql : sql.replaceAll('"', '`');
