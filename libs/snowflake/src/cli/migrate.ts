import { SnowflakeError } from '../id/error.js';
import type { Query } from '../migrate/postgres/catalogue.js';
import type { Request } from '../migrate/postgres/move.js';
import { planMigration } from '../migrate/postgres/plan.js';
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
    throw new SnowflakeError('INVALID_OPTION', 'Only rekey takes --time-column and --time-zone.');
  }
  const connectionString = store.trim();
  if (!/^postgres(ql)?:\/\//.test(connectionString)) {
    throw new SnowflakeError(
      'NO_STORE',
      'migrate reads a Postgres database. Set DATABASE_URL, or give --store postgres://… ' +
        'For MySQL and MariaDB, follow the page docs/migrating-mysql.md of nestjs-snowflake-id.',
    );
  }

  const { default: pg } = await withPeer('pg', import('pg'));
  const client = new pg.Client({ connectionString, connectionTimeoutMillis: CONNECT_TIMEOUT_MS });
  // A broken connection also fails the query that is under way.
  client.on('error', () => {});
  await client.connect().catch((error: NodeJS.ErrnoException) => {
    const cause = error.message || error.code;
    throw new SnowflakeError('STORE_UNAVAILABLE', `Could not connect to Postgres: ${cause}`);
  });
  const query: Query = async (text, values) => (await client.query(text, values)).rows;
  const { sql, warnings } = await planMigration(query, { ...request, layout }).finally(() =>
    client.end(),
  );
  if (warnings.length > 0) await write(process.stderr, complaint(warnings.join('\n')));
  await print([json ? JSON.stringify({ sql }) : sql]);
}
