import type { KeyKind } from './keys.js';

/** The names and statements of the table that a trial fills. */
export interface OrdersTable {
  name: string;
  primaryKey: string;
  secondaryIndex: string;
  create: string;
  /** Takes an array of customer keys and then, unless the server makes them, one of order keys. */
  insert: string;
  selectNewest: string;
}

export function ordersTable(schema: string, key: KeyKind): OrdersTable {
  const name = `${schema}.orders`;
  const type = key.sqlType;
  return {
    name,
    primaryKey: `${schema}.orders_pkey`,
    secondaryIndex: `${schema}.orders_customer`,
    // Autovacuum is off for this table, since it would strike some trials and not others.
    create: `
      CREATE TABLE ${name} (
        id ${type} ${key.openSource ? '' : 'GENERATED ALWAYS AS IDENTITY'} PRIMARY KEY,
        customer_id ${type} NOT NULL,
        created_at timestamptz NOT NULL DEFAULT now(),
        total_cents integer NOT NULL DEFAULT 4999,
        status text NOT NULL DEFAULT 'new'
      ) WITH (autovacuum_enabled = false);
      CREATE INDEX orders_customer ON ${name} (customer_id)`,
    insert: key.openSource
      ? `INSERT INTO ${name} (customer_id, id) SELECT unnest($1::${type}[]), unnest($2::${type}[])`
      : `INSERT INTO ${name} (customer_id) SELECT unnest($1::${type}[])`,
    selectNewest: `SELECT * FROM ${name} ORDER BY ${key.ordered ? 'id' : 'created_at'} DESC LIMIT 1000`,
  };
}
