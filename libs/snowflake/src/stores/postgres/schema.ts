/**
 * The table has a schema of its own, which every statement names. So neither the search path nor
 * TypeORM's `dropSchema` affects it.
 */
export const LEASE_TABLE_SQL = `CREATE SCHEMA IF NOT EXISTS snowflake_id;

CREATE TABLE IF NOT EXISTS snowflake_id.leases (
  namespace text NOT NULL,
  key text NOT NULL,
  record jsonb NOT NULL,
  PRIMARY KEY (namespace, key)
);
`;
