// What exact IDs in JSON and in `number` properties cost a query, from the call to its result.
import { DataSource, type DataSourceOptions, EntitySchema } from 'typeorm';
import { type Database, FIRST_ID, onEachServer, repeat } from './databases.js';
import { type Candidate, type Candidates, compare } from './harness.js';

interface Input extends Database {
  query: keyof typeof QUERIES;
}

const ROWS = 1000;

const QUERIES = {
  'find, 1,000 rows with JSON': (db: DataSource) => db.manager.find('orders'),
  'raw query, 1,000 rows with JSON': (db: DataSource) => db.query('SELECT * FROM orders'),
  'raw query, 1,000 IDs in one JSON array': (db: DataSource) =>
    db.query(
      `SELECT ${db.options.type === 'postgres' ? 'json_agg' : 'json_arrayagg'}(id) FROM orders`,
    ),
};

function connect({ type, url }: Database, ...others: EntitySchema[]): Promise<DataSource> {
  const orders = new EntitySchema<object>({
    name: 'orders',
    columns: {
      id: { type: 'bigint', primary: true },
      customer: { type: String },
      totalCents: { type: Number },
      paid: { type: Boolean },
      details: { type: type === 'postgres' ? 'jsonb' : 'json' },
    },
  });
  return new DataSource({
    type,
    url,
    entities: [orders, ...others],
  } as DataSourceOptions).initialize();
}

/** About 300 characters of JSON, with a time in ms and an ID as text. */
function order(step: number): object {
  const id = String(FIRST_ID + BigInt(step));
  const details = {
    cartId: id,
    placedAt: 1_780_000_000_000 + step,
    address: { street: `${step} Harbour Road`, city: 'Zürich', postcode: '8001' },
    items: [1, 2, 3].map((count) => ({ sku: `SKU-${step}-${count}`, count, price: 19.99 })),
    note: 'Leave it at the "back" door',
  };
  return { id, customer: `customer-${step}@example.com`, totalCents: step, paid: true, details };
}

async function reading(input: Input, ...others: EntitySchema[]): Promise<Candidate> {
  const db = await connect(input, ...others);
  const { length } = (await QUERIES[input.query](db)) as unknown[];
  if (length === 0) throw new Error('The query found no row.');
  return {
    round: () => repeat(() => QUERIES[input.query](db), length),
    close: () => db.destroy(),
  };
}

/** The two read the same entity. The baseline never loads the package. */
export const candidates: Candidates<Input> = {
  'without the package': (input) => reading(input),
  'beside a Snowflake entity': async (input) => {
    const { snowflakeColumn } = await import('nestjs-snowflake-id/typeorm');
    const columns = { id: snowflakeColumn({ primary: true }) };
    return reading(input, new EntitySchema({ name: 'notes', columns }));
  },
};

export async function run(): Promise<void> {
  await onEachServer(async (database) => {
    const db = await connect(database);
    await db.synchronize();
    await db.manager.insert(
      'orders',
      Array.from({ length: ROWS }, (_, step) => order(step)),
    );
    await db.destroy();
    for (const query of Object.keys(QUERIES) as Input['query'][]) {
      await compare({
        title: `TypeORM on ${database.type}: ${query}`,
        unit: 'ms a query',
        module: import.meta.url,
        names: Object.keys(candidates),
        input: { ...database, query } satisfies Input,
        rounds: 101,
      });
    }
  });
}
