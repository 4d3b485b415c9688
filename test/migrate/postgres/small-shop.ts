const tablesWith = (key: string, reference: string) => `
  CREATE TABLE orders (id ${key} PRIMARY KEY, made timestamp, name text);
  CREATE TABLE items (order_id ${reference} REFERENCES orders);
  INSERT INTO orders DEFAULT VALUES; INSERT INTO items SELECT id FROM orders;`;

/** Two small tables, as each step expects to find them. */
export const TABLES = {
  widen: tablesWith('serial', 'int'),
  switch: tablesWith('bigint GENERATED ALWAYS AS IDENTITY', 'bigint'),
  rekey: tablesWith('uuid DEFAULT gen_random_uuid()', 'uuid'),
};
