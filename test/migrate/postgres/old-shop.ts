// A schema with all that an old database collects. Tests build it once with the old types and once
// with the new, and expect pg_dump to find no difference after the script has run on the first.

export interface Types {
  key: string;
  reference: string;
}

export const ROLES = 'CREATE ROLE shop LOGIN; CREATE ROLE reader; CREATE ROLE analyst ROLE shop';

export function oldShop({ key, reference }: Types, major: number) {
  return `
GRANT CREATE ON SCHEMA public TO shop, analyst;
GRANT CREATE ON DATABASE :database TO shop;
SET ROLE shop;
CREATE FUNCTION shout(text) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT upper($1)';
CREATE FUNCTION shout_twice(text) RETURNS text IMMUTABLE LANGUAGE plpgsql AS
  $$ BEGIN RETURN ${major < 17 ? '' : 'public.'}shout($1); END $$;

CREATE TABLE orders (
  id ${key} CONSTRAINT "PK_orders" PRIMARY KEY WITH (fillfactor = 80),
  tenant int NOT NULL DEFAULT 1,
  parent_id ${reference} REFERENCES orders ON DELETE SET NULL DEFERRABLE INITIALLY DEFERRED,
  name text NOT NULL,
  loud text GENERATED ALWAYS AS (upper(name)) STORED,
  created_at timestamptz DEFAULT '2024-06-05Z',
  updated_at timestamptz DEFAULT '2024-06-06Z',
  CONSTRAINT not_own_parent CHECK (parent_id <> id),
  CONSTRAINT per_tenant UNIQUE (tenant, id)
) WITH (fillfactor = 90);
CREATE TABLE receipts (order_id ${reference} PRIMARY KEY REFERENCES orders ON UPDATE CASCADE, name text);
CREATE TABLE stamps (receipt_id ${reference} NOT NULL REFERENCES receipts, name text);
CREATE TABLE items (
  tenant int, order_id ${reference} NOT NULL, line int NOT NULL, name text,
  CONSTRAINT of_order FOREIGN KEY (tenant, order_id) REFERENCES orders (tenant, id) MATCH FULL ON DELETE CASCADE,
  EXCLUDE USING btree (order_id WITH =, (line + 1) WITH =) WITH (fillfactor = 70) WHERE (order_id IS NOT NULL));
CREATE UNIQUE INDEX item_lines ON items (order_id DESC, line) INCLUDE (name) TABLESPACE spare;
CREATE INDEX item_names ON items (shout_twice(name), (order_id::text)) WHERE order_id IS NOT NULL;
ALTER INDEX item_names ALTER COLUMN 1 SET STATISTICS 50;
ALTER TABLE items REPLICA IDENTITY USING INDEX item_lines, CLUSTER ON item_lines,
  ALTER order_id SET STATISTICS 200, ALTER order_id SET (n_distinct = 5);
CREATE TABLE tags (id serial PRIMARY KEY);
CREATE TABLE order_tags (order_id ${reference}, tag_id int REFERENCES tags, name text, PRIMARY KEY (order_id, tag_id));
ALTER TABLE order_tags ADD FOREIGN KEY (order_id) REFERENCES orders NOT VALID;

CREATE TABLE events (order_id ${reference} NOT NULL, year int NOT NULL, name text) PARTITION BY RANGE (year);
CREATE TABLE events_old PARTITION OF events FOR VALUES FROM (0) TO (2020) PARTITION BY LIST (year);
CREATE TABLE events_2019 PARTITION OF events_old FOR VALUES IN (2019);
CREATE TABLE events_new (name text, year int NOT NULL, order_id ${reference} NOT NULL,
  CONSTRAINT own_key PRIMARY KEY (order_id, year), CONSTRAINT own_reference FOREIGN KEY (order_id) REFERENCES orders);
CREATE INDEX own_index ON events_new (order_id, name);
ALTER TABLE events ATTACH PARTITION events_new DEFAULT;
ALTER TABLE events ADD PRIMARY KEY (order_id, year), ADD FOREIGN KEY (order_id) REFERENCES orders;
CREATE INDEX ON events (order_id, name);
CREATE TABLE alarms (order_id ${reference}, year int, FOREIGN KEY (order_id, year) REFERENCES events);
CREATE TABLE notes (order_id ${reference} NOT NULL REFERENCES orders CONSTRAINT known CHECK (order_id IS NOT NULL), name text);
CREATE TABLE old_notes (PRIMARY KEY (order_id)) INHERITS (notes);

INSERT INTO orders (name) SELECT 'order ' || n FROM generate_series(1, 5) n;
UPDATE orders SET parent_id = (SELECT id FROM orders WHERE name = 'order 1') WHERE name > 'order 3';
SET CONSTRAINTS ALL IMMEDIATE;
INSERT INTO receipts SELECT id, name FROM orders;
INSERT INTO stamps SELECT id, name FROM orders;
INSERT INTO items SELECT 1, id, 1, name FROM orders;
INSERT INTO tags DEFAULT VALUES;
INSERT INTO order_tags SELECT id, 1, name FROM orders;
INSERT INTO events SELECT id, year, name FROM orders, unnest('{2019,2024}'::int[]) year;
INSERT INTO alarms SELECT order_id, year FROM events;
INSERT INTO notes SELECT id, name FROM orders;
INSERT INTO old_notes SELECT id, name FROM orders;

CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'A trigger fired'; END $$;
CREATE TRIGGER touch BEFORE UPDATE OR DELETE ON orders FOR EACH ROW EXECUTE FUNCTION fail();
CREATE TRIGGER of_key AFTER UPDATE OF id ON orders FOR EACH ROW EXECUTE FUNCTION fail('a;b\\');
CREATE TRIGGER moved AFTER UPDATE ON items FOR EACH ROW WHEN (old.order_id <> new.order_id) EXECUTE FUNCTION fail();
CREATE CONSTRAINT TRIGGER late AFTER UPDATE OF order_id ON items DEFERRABLE FOR EACH ROW EXECUTE FUNCTION fail();
CREATE TRIGGER cloned AFTER UPDATE OF order_id ON events FOR EACH ROW EXECUTE FUNCTION fail();
ALTER TABLE orders ENABLE ALWAYS TRIGGER touch, DISABLE TRIGGER of_key;
ALTER TABLE items ENABLE REPLICA TRIGGER moved;
ALTER TABLE events_2019 DISABLE TRIGGER cloned;
CREATE RULE keep AS ON DELETE TO stamps DO ALSO (
  INSERT INTO notes VALUES (old.receipt_id, 'gone'); NOTIFY stamps);
ALTER TABLE stamps DISABLE RULE keep;

CREATE VIEW named WITH (security_barrier) AS SELECT id, parent_id, name FROM orders WHERE name <> E'a\\\\\\nb;' WITH CASCADED CHECK OPTION;
CREATE VIEW counted AS SELECT o.id, o.name, count(*) AS found FROM orders o JOIN items ON order_id = o.id GROUP BY o.id;
CREATE VIEW a_summary AS SELECT named.name, found AS problem FROM named JOIN counted USING (id);
CREATE VIEW nested AS SELECT named AS whole FROM named;
CREATE VIEW untouched AS SELECT name FROM orders;
CREATE MATERIALIZED VIEW stored WITH (fillfactor = 60, toast.autovacuum_enabled = off) TABLESPACE spare AS SELECT * FROM counted;
CREATE UNIQUE INDEX ON stored (id);
ALTER MATERIALIZED VIEW stored ALTER name SET STATISTICS 7, ALTER name SET STORAGE MAIN;
CREATE MATERIALIZED VIEW unfilled AS SELECT id FROM orders WITH NO DATA;
CREATE MATERIALIZED VIEW whole_rows AS SELECT name, to_jsonb(receipts) AS document FROM receipts;
CREATE TRIGGER instead INSTEAD OF INSERT ON counted FOR EACH ROW EXECUTE FUNCTION fail();
CREATE RULE ignore AS ON DELETE TO counted DO INSTEAD NOTHING;
ALTER VIEW named ALTER name SET DEFAULT 'nameless';
GRANT SELECT ON named TO reader WITH GRANT OPTION;
GRANT SELECT (id), UPDATE (name) ON counted TO reader;
GRANT SELECT ON stored, counted TO PUBLIC;
GRANT SELECT (id) ON orders TO reader;
GRANT SELECT ON named TO analyst;
REVOKE DELETE ON named FROM shop;
ALTER VIEW a_summary OWNER TO analyst;
ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO reader;

CREATE STATISTICS pairs (ndistinct) ON order_id, line FROM items;
ALTER STATISTICS pairs SET STATISTICS 30;
ALTER STATISTICS pairs OWNER TO analyst;
CREATE PUBLICATION plain FOR TABLE items, orders;
${major < 15 ? '' : 'CREATE PUBLICATION filtered FOR TABLE receipts (order_id) WHERE (order_id IS NOT NULL);'}
CREATE POLICY hide ON stamps USING (receipt_id IS NULL) WITH CHECK (receipt_id IS NOT NULL);
CREATE POLICY tagged ON tags AS RESTRICTIVE FOR SELECT TO reader, analyst USING (EXISTS (SELECT FROM named WHERE id IS NULL));
CREATE POLICY some_rows ON order_tags USING (false);
ALTER TABLE stamps ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
ALTER TABLE order_tags ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;

${[
  'TABLE orders',
  'COLUMN orders.id',
  'CONSTRAINT "PK_orders" ON orders',
  'INDEX "PK_orders"',
  'CONSTRAINT not_own_parent ON orders',
  'CONSTRAINT of_order ON items',
  'CONSTRAINT own_reference ON events_new',
  'CONSTRAINT known ON old_notes',
  'INDEX own_index',
  'TRIGGER moved ON items',
  'TRIGGER instead ON counted',
  'RULE keep ON stamps',
  'POLICY hide ON stamps',
  'STATISTICS pairs',
  'VIEW named',
  'COLUMN named.id',
  'MATERIALIZED VIEW stored',
  'COLUMN stored.name',
]
  .map((object) => `COMMENT ON ${object} IS $c$It's ${object};\n\\ $migrate$ :x é$c$;`)
  .join('\n')}
RESET ROLE;`;
}

/** Every row, with the name of the order that it refers to in place of the key. */
export const JOINS = `
SELECT o.name, o.loud, o.created_at, o.updated_at, parent.name AS parent,
  ${['receipts', 'items', 'order_tags', 'events', 'notes']
    .map((table) => `ARRAY(SELECT name FROM ${table} WHERE order_id = o.id) AS ${table}`)
    .join(', ')},
  ARRAY(SELECT name FROM stamps WHERE receipt_id = o.id) AS stamps,
  ARRAY(SELECT year FROM alarms WHERE order_id = o.id ORDER BY year) AS alarms,
  ARRAY(SELECT name FROM stored WHERE id = o.id) AS stored,
  ARRAY(SELECT name FROM whole_rows WHERE document ->> 'order_id' = o.id::text) AS whole_rows,
  ARRAY(SELECT problem FROM a_summary WHERE name = o.name) AS summary
FROM orders o LEFT JOIN orders parent ON parent.id = o.parent_id ORDER BY o.name`;
