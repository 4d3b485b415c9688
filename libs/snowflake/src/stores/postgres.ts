import type pg from 'pg';
import { SnowflakeError } from '../id/error.js';
import type { Entry, LeaseStore, StoreConnection } from '../lease/store.js';
import { openPool } from './postgres-pool.js';
import { LEASE_TABLE_SQL } from './postgres-schema.js';

// Each request is one statement and keeps no session state, so PgBouncer can pool it in any mode.
// Values come back as text, out of reach of the app's own type parsers.
const READ = `
  SELECT floor(extract(epoch FROM clock_timestamp()) * 1000)::text AS now,
         coalesce(json_agg(json_build_array(key, record::text)), '[]')::text AS records
  FROM snowflake_id.leases WHERE namespace = $1 AND ($2::text IS NULL OR key = $2)`;

// With synchronous_commit off, a crash of the server would lose an acknowledged reservation.
const DURABLY = `RETURNING set_config('synchronous_commit',
  replace(current_setting('synchronous_commit'), 'off', 'on'), true)`;
const INSERT = `
  INSERT INTO snowflake_id.leases (namespace, key, record) VALUES ($1, $2, $3)
  ON CONFLICT DO NOTHING ${DURABLY}`;
const UPDATE = `
  UPDATE snowflake_id.leases SET record = $3
  WHERE namespace = $1 AND key = $2 AND record = $4::jsonb ${DURABLY}`;

// IF NOT EXISTS alone fails when two sessions race. The lock's number spells "snowflak".
const SET_UP = `SELECT pg_advisory_xact_lock(8317708060514677099); ${LEASE_TABLE_SQL}`;

const UNDEFINED_TABLE = '42P01';
const UNDEFINED_SCHEMA = '3F000';
const UNIQUE_VIOLATION = '23505';
const INSUFFICIENT_PRIVILEGE = '42501';
const SERIALIZATION_FAILURE = '40001';

/** Takes the driver as an argument, so that the Nest module can use the one that TypeORM loaded. */
export function postgresStoreWith(Pool: typeof pg.Pool, config: pg.PoolConfig): LeaseStore {
  return {
    name: 'Postgres',
    connect: () => connectTo(Pool, config),
    howToReset: (namespace) =>
      `run DELETE FROM snowflake_id.leases WHERE namespace = '${namespace}'`,
  };
}

function connectTo(Pool: typeof pg.Pool, config: pg.PoolConfig): StoreConnection {
  const { pool, close } = openPool(Pool, config);
  let settingUp: Promise<unknown> | undefined;

  async function query(text: string, values: unknown[]): Promise<pg.QueryResult> {
    try {
      return await pool.query(text, values).catch(async (error: unknown) => {
        ignoring(UNDEFINED_TABLE, UNDEFINED_SCHEMA)(error);
        settingUp ??= pool.query(SET_UP).finally(() => (settingUp = undefined));
        await settingUp.catch(ignoring(UNIQUE_VIOLATION));
        return pool.query(text, values);
      });
    } catch (error) {
      ignoring(INSUFFICIENT_PRIVILEGE)(error);
      throw notSetUp(error as Error);
    }
  }

  return {
    async read(namespace, key) {
      const { rows } = await query(READ, [namespace, key]);
      const [{ now, records }] = rows as { now: string; records: string }[];
      const entries = new Map<string, Entry>();
      for (const [name, value] of JSON.parse(records) as [string, string][]) {
        entries.set(name, { value, version: value });
      }
      return { entries, now: Number(now) };
    },
    async compareAndSet({ namespace, key, version, value }) {
      const writing =
        version === undefined
          ? query(INSERT, [namespace, key, value])
          : query(UPDATE, [namespace, key, value, version]);
      // Where transactions are serializable by default, a lost race is an error.
      const result = await writing.catch(ignoring(SERIALIZATION_FAILURE));
      return result?.rowCount === 1;
    },
    close,
  };
}

/** A handler that throws again every error but those with these SQLSTATE codes. */
function ignoring(...codes: string[]): (error: unknown) => undefined {
  return (error) => {
    if (!codes.includes((error as pg.DatabaseError).code ?? '')) throw error;
  };
}

function notSetUp({ message }: Error): SnowflakeError {
  return new SnowflakeError(
    'STORE_NOT_SET_UP',
    `This Postgres role may not create or use the lease table (${message}). Have an ` +
      'administrator run the output of `snowflake-id sql`, then: GRANT USAGE ON SCHEMA ' +
      'snowflake_id TO <role>; GRANT SELECT, INSERT, UPDATE ON snowflake_id.leases TO <role>;',
  );
}
