import { invalidOption, SnowflakeError } from '../id/error.js';
import { planMigration as planForMysql } from '../migrate/mysql/plan.js';
import { planMigration as planForPostgres } from '../migrate/postgres/plan.js';
import type { Plan, Query, Request } from '../migrate/request.js';
import { mysqlOptionsOf } from './mysql-url.js';
import { complaint, type Format, print, write } from './output.js';
import { withPeer } from './store.js';

export interface MigrateOptions extends Omit<Request, 'layout'> {
  store?: string;
}

const CONNECT_TIMEOUT_MS = 30_000;

/** Prints the script of one step. Warnings go to standard error too, as the script goes to a file. */
export async function migrate(options: MigrateOptions, { layout, json }: Format): Promise<void> {
  const { store = process.env.DATABASE_URL ?? '', ...request } = options;
  if (request.step !== 'rekey' && (request.timeColumn ?? request.timeZone) !== undefined) {
    throw invalidOption('Only rekey takes --time-column and --time-zone.');
  }
  const { warnings, ...script } = await plan(store.trim(), { ...request, layout });
  if (warnings.length > 0) await write(process.stderr, complaint(warnings.join('\n')));
  await print([json ? JSON.stringify(script) : script.sql]);
}

function plan(url: string, request: Request): Promise<Plan> {
  if (/^postgres(ql)?:\/\//.test(url)) return onPostgres(url, request);
  if (/^(mysql|mariadb):\/\//.test(url)) return onMysql(url, request);
  throw new SnowflakeError(
    'NO_STORE',
    'migrate reads a database. Set DATABASE_URL, or give --store postgres://… or mysql://…',
  );
}

async function onPostgres(connectionString: string, request: Request): Promise<Plan> {
  const { default: pg } = await withPeer('pg', import('pg'));
  const client = new pg.Client({ connectionString, connectionTimeoutMillis: CONNECT_TIMEOUT_MS });
  // A broken connection also fails the query that is under way.
  client.on('error', () => {});
  await client.connect().catch(notConnected('Postgres'));
  const query: Query = async (text, values) => (await client.query(text, values)).rows;
  return planForPostgres(query, request).finally(() => client.end());
}

async function onMysql(url: string, request: Request): Promise<Plan> {
  const { default: mysql } = await withPeer('mysql2', import('mysql2/promise'));
  const options = { ...mysqlOptionsOf(url), connectTimeout: CONNECT_TIMEOUT_MS };
  const connection = await mysql.createConnection(options).catch(notConnected('MySQL'));
  connection.on('error', () => {});
  const query: Query = async (text, values) => (await connection.query(text, values))[0] as never;
  return planForMysql(query, request).finally(() => connection.end());
}

function notConnected(server: string): (error: NodeJS.ErrnoException) => never {
  return (error) => {
    const cause = error.message || error.code;
    throw new SnowflakeError('STORE_UNAVAILABLE', `Could not connect to ${server}: ${cause}`);
  };
}
