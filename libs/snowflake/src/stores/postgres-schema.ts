/** The schema is its own, and always named, so search paths and `dropSchema` never reach it. */
export const LEASE_TABLE_SQL = `CREATE SCHEMA IF NOT EXISTS snowflake_id;

CREATE TABLE IF NOT EXISTS snowflake_id.leases (
  namespace text NOT NULL,
  key text NOT NULL,
  record jsonb NOT NULL,
  PRIMARY KEY (namespace, key)
);
`;
