// Servers whose databases start with a schema, for the tests of `migrate`.
import { afterAll, beforeAll } from '@jest/globals';
import { type NextIdOptions, nextIdSql } from 'nestjs-snowflake-id/postgres';
import {
  type MysqlProgram,
  mysqlQuery,
  type MysqlServer,
  type MysqlSettings,
  startMysql,
} from './mysql.js';
import { type PostgresServer, query, startPostgres } from './postgres.js';

const QUICK = { 'innodb-flush-log-at-trx-commit': 0, 'sync-binlog': 0 };
const QUICK_ON = {
  'mysql-server': { 'innodb-doublewrite': 0, 'performance-schema': 0 },
  'mariadb-server': { 'debug-no-sync': 1, 'character-set-server': 'utf8mb4' },
};

export function startQuickly(program: MysqlProgram, settings: MysqlSettings = {}) {
  return startMysql(program, { ...QUICK, ...QUICK_ON[program], ...settings });
}

/** One server for the enclosing `describe`. */
export function useMysqlSchemas(program: MysqlProgram, settings: MysqlSettings = {}) {
  let server: MysqlServer;
  beforeAll(async () => void (server = await startQuickly(program, settings)), 120_000);
  afterAll(() => server.stop());
  return {
    server: () => server,
    /** The URL of a new database with this schema. */
    database: async (schema: string) => {
      const url = await server.createDatabase();
      await mysqlQuery(url, schema);
      return url;
    },
  };
}

const EMPTY = `DROP SCHEMA IF EXISTS public, snowflake_id CASCADE; CREATE SCHEMA public;
  GRANT USAGE ON SCHEMA public TO PUBLIC; CREATE EXTENSION IF NOT EXISTS plpgsql`;

async function fill(url: string, schema: string, options?: NextIdOptions) {
  await query(url, `${nextIdSql(options)} GRANT USAGE ON SCHEMA snowflake_id TO PUBLIC; ${schema}`);
  return url;
}

/** One server for the enclosing `describe`. A client that is given no address reaches it too. */
export function usePostgresSchemas(settings = {}) {
  let server: PostgresServer;
  let version: number;
  beforeAll(async () => {
    server = await startPostgres({ fsync: 'off', jit: 'off', ...settings });
    Object.assign(process.env, { PGHOST: '127.0.0.1', PGPORT: String(server.port) });
    version = Number((await query(server.url, 'SHOW server_version_num'))[0].server_version_num);
  });
  afterAll(() => server.stop());
  return {
    server: () => server,
    major: () => Math.floor(version / 10_000),
    /** A new database that has next_id() and this schema. */
    database: async (schema: string) => fill(await server.createDatabase(), schema),
    /** The same, but it empties and reuses one database, which is much quicker. */
    only: async (schema: string, options?: NextIdOptions) => {
      await query(server.url, EMPTY);
      return fill(server.url, schema, options);
    },
  };
}
