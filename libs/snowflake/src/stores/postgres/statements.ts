// Each request is one transaction in one message, with no session state, so PgBouncer can pool it
// in any mode. Such a message takes no parameters, so values are quoted into it.
import { LAYOUT_KEY } from '../../lease/records.js';
import type { StoreWrite } from '../../lease/store.js';
import { LEASE_TABLE_SQL } from './schema.js';

/** The error code that we raise if a publication would include the new lease table. */
export const PUBLISHED = 'SF001';
/** The error code that we raise if an enabled subscription fills the lease table. */
export const SUBSCRIBED = 'SF002';

/**
 * A lane is an advisory lock that a write takes first, so each lane has one write under way at a
 * time. Every store object picks one lane. See `beforeWriting` for the reason.
 */
export const LANES = 8;

// The server needs its own time limit, because a backend that waits for a lock does not notice that
// its client has gone. The limit is short because, behind PgBouncer, the wait takes up a connection
// that the app could use.
const SHORT_LOCK_WAITS = 'SET LOCAL lock_timeout = 50';

const PREAMBLE = [
  'SET TRANSACTION ISOLATION LEVEL READ COMMITTED',
  SHORT_LOCK_WAITS,
  'SET LOCAL statement_timeout = 2500',
];

// With synchronous_commit off, a crash of the server would lose an acknowledged reservation.
const DURABLY = `SELECT set_config('synchronous_commit',
  replace(current_setting('synchronous_commit'), 'off', 'on'), true)`;

/** With row-level security and no policy for this role, the table would seem to be empty. */
const ROWS_ARE_HIDDEN = `row_security_active('snowflake_id.leases') AND NOT EXISTS (
  SELECT FROM pg_policy, unnest(polroles) AS role
  WHERE polrelid = 'snowflake_id.leases'::regclass AND (role = 0 OR pg_has_role(role, 'USAGE')))`;

/**
 * Refuses to write on a logical subscriber, which stops all replication if it receives a key that
 * it already has. The loop reads pg_subscription only on a subscriber, since a role may lack that
 * right.
 */
export const REFUSE_ON_SUBSCRIBER = `DO $$ DECLARE subscription oid; name text; BEGIN
  FOR subscription IN SELECT srsubid FROM pg_subscription_rel
    WHERE srrelid = to_regclass('snowflake_id.leases')
  LOOP
    SELECT subname INTO name FROM pg_subscription WHERE oid = subscription AND subenabled;
    IF FOUND THEN RAISE '%', quote_ident(name) USING ERRCODE = '${SUBSCRIBED}'; END IF;
  END LOOP;
END $$`;

/** Values come back as text, so that the app's own type parsers cannot change them. */
export function readStatements(namespace: string, keys: string[] | undefined): string[] {
  const ofKeys = keys ? `AND key IN (${keys.map(literal).join(', ')})` : '';
  return [
    ...PREAMBLE,
    `SELECT floor(extract(epoch FROM clock_timestamp()) * 1000)::text AS now,
       ${markOf(namespace)} AS mark, (${ROWS_ARE_HIDDEN})::text AS hidden,
       coalesce(json_agg(json_build_array(key, record::text)), '[]')::text AS records
     FROM snowflake_id.leases WHERE namespace = ${literal(namespace)} ${ofKeys}`,
  ];
}

/**
 * `ON CONFLICT` names the key's columns on purpose. The insert then fails on a table that a restore
 * has created, but has yet to fill and index.
 */
export function writeStatements(write: StoreWrite, lane: number): string[] {
  const [namespace, key, value] = [write.namespace, write.key, write.value].map(literal);
  const underMark = `${markOf(write.namespace)} = ${literal(write.mark ?? '')}`;
  return [
    ...beforeWriting(lane),
    REFUSE_ON_SUBSCRIBER,
    write.version === undefined
      ? `INSERT INTO snowflake_id.leases (namespace, key, record)
         SELECT ${namespace}, ${key}, ${value}::jsonb WHERE ${underMark}
         ON CONFLICT (namespace, key) DO NOTHING`
      : `UPDATE snowflake_id.leases SET record = ${value}
         WHERE namespace = ${namespace} AND key = ${key}
           AND record = ${literal(write.version)}::jsonb AND ${underMark}`,
  ];
}

/** IF NOT EXISTS alone fails when two sessions race. The lock's number spells "snowflak". */
export const TAKE_SET_UP_LOCK = 'pg_advisory_xact_lock(8317708060514677099)';

/**
 * Creates the lease table, but undoes that if a publication includes it. A subscriber would stop on
 * receiving a row for a table that it lacks.
 */
export const CREATE_LEASE_TABLE = `DO $$ DECLARE publication text; BEGIN
  IF EXISTS (SELECT FROM pg_tables WHERE (schemaname, tablename) = ('snowflake_id', 'leases'))
  THEN RETURN; END IF;
  ${LEASE_TABLE_SQL}
  SELECT pubname INTO publication FROM pg_publication_tables
  WHERE (schemaname, tablename) = ('snowflake_id', 'leases');
  IF FOUND THEN RAISE '%', quote_ident(publication) USING ERRCODE = '${PUBLISHED}'; END IF;
END $$`;

export function setUpStatements(lane: number): string[] {
  return [...beforeWriting(lane), `SELECT ${TAKE_SET_UP_LOCK}`, CREATE_LEASE_TABLE];
}

/**
 * Takes the lane's lock, which limits how many commits can be stuck at once. A commit that waits
 * for an absent synchronous standby ignores every time-out, and stays even after its client has
 * gone. It keeps its lane's lock, so later writes in that lane fail instead of getting stuck too.
 */
function beforeWriting(lane: number): string[] {
  return [
    ...PREAMBLE,
    // Long enough for other writers in the lane to commit. The lock's first number spells "snow".
    'SET LOCAL lock_timeout = 500',
    `${DURABLY}, pg_advisory_xact_lock(1936617335, ${lane})`,
    SHORT_LOCK_WAITS,
  ];
}

/**
 * SQL for the mark, which has three parts:
 * - The server's start time, which changes in a failover or a physical restore.
 * - The database's OID, which changes in a copy.
 * - The transaction that wrote the layout record, which changes when the rows are deleted or loaded
 *   from a dump.
 */
export function markOf(namespace: string): string {
  return `concat_ws('-',
    to_char(pg_postmaster_start_time() AT TIME ZONE 'UTC', 'YYYYMMDD"T"HH24MISS.US'),
    (SELECT oid FROM pg_database WHERE datname = current_database()),
    (SELECT xmin FROM snowflake_id.leases
     WHERE namespace = ${literal(namespace)} AND key = '${LAYOUT_KEY}'))`;
}

/** Quotes text as E'…', which reads the same whatever `standard_conforming_strings` says. */
export function literal(text: string): string {
  return `E'${text.replace(/['\\]/g, '$&$&')}'`;
}
