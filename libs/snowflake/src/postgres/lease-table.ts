// What next_id() must do exactly as stores/postgres-statements.ts does.
import { LAYOUT_KEY } from '../lease/records.js';
import type { LeaseSettings } from '../lease/settings.js';
import { LEASE_TABLE_SQL } from '../stores/postgres-schema.js';
import { PUBLISHED } from '../stores/postgres-statements.js';

export { PUBLISHED };

export type PoolSettings = Omit<LeaseSettings, 'store' | 'leaseMs'>;

/** IF NOT EXISTS alone fails when two sessions race. The lock's number spells "snowflak". */
export const TAKE_SET_UP_LOCK = 'pg_advisory_xact_lock(8317708060514677099)';

/** A subscriber stops at the first row of a table that it lacks, so a published one is undone. */
export const CREATE_LEASE_TABLE = `DO $$ DECLARE publication text; BEGIN
  IF EXISTS (SELECT FROM pg_tables WHERE (schemaname, tablename) = ('snowflake_id', 'leases'))
  THEN RETURN; END IF;
  ${LEASE_TABLE_SQL}
  SELECT pubname INTO publication FROM pg_publication_tables
  WHERE (schemaname, tablename) = ('snowflake_id', 'leases');
  IF FOUND THEN RAISE '%', quote_ident(publication) USING ERRCODE = '${PUBLISHED}'; END IF;
END $$`;

export function markOf(namespace: string): string {
  return `concat_ws('-',
    to_char(pg_postmaster_start_time() AT TIME ZONE 'UTC', 'YYYYMMDD"T"HH24MISS.US'),
    (SELECT oid FROM pg_database WHERE datname = current_database()),
    (SELECT xmin FROM snowflake_id.leases
     WHERE namespace = ${literal(namespace)} AND key = '${LAYOUT_KEY}'))`;
}

/** The E form reads the same whatever `standard_conforming_strings` says. */
export function literal(text: string): string {
  return `E'${text.replace(/['\\]/g, '$&$&')}'`;
}
