// What exact IDs in JSON and in `number` properties cost a query, from the call to its result.
import { DataSource, type DataSourceOptions, EntitySchema } from 'typeorm';
import { startMysql } from '../../../test/support/mysql.js';
import { startPostgres } from '../../../test/support/postgres.js';
import { installed } from '../../../test/support/programs.js';
import { type Candidate, type Candidates, compare } from './harness.js';

interface Input {
  type: 'postgres' | 'mysql' | 'mariadb';
  url: string;
  query: keyof typeof QUERIES;
}

const ROWS = 1000;
const FIRST_ID = 1808480519873105921n;
const ROUND_MS = 15;
const PLAIN = { id: true, customer: true, totalCents: true, paid: true };

const QUERIES = {
  'find, 1 row, no JSON': (db: DataSource) =>
    db.manager.find('orders', { select: PLAIN, where: { id: String(FIRST_ID) } }),
  'find, 1,000 rows, no JSON': (db: DataSource) => db.manager.find('orders', { select: PLAIN }),
  'find, 1,000 rows with JSON': (db: DataSource) => db.manager.find('orders'),
  'raw query, 1,000 rows with JSON': (db: DataSource) => db.query('SELECT * FROM orders'),
  'raw query, 1,000 IDs in one JSON array': (db: DataSource) =>
    db.query(
      `SELECT ${db.options.type === 'postgres' ? 'json_agg' : 'json_arrayagg'}(id) FROM orders`,
    ),
};

const SERVERS = [
  ['postgresql', 'postgres', () => startPostgres({ autovacuum: 'off' })],
  ['mysql-server', 'mysql', () => startMysql('mysql-server')],
  ['mariadb-server', 'mariadb', () => startMysql('mariadb-server')],
] as const;

function connect(
  { type, url }: Omit<Input, 'query'>,
  ...others: EntitySchema[]
): Promise<DataSource> {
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
  return {
    async round() {
      const start = performance.now();
      let calls = 0;
      for (; performance.now() - start < ROUND_MS; calls++) {
        const rows: unknown[] = await QUERIES[input.query](db);
        if (rows.length === 0) throw new Error('The query found no row.');
      }
      return { value: (performance.now() - start) / calls };
    },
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
  for (const [program, type, start] of SERVERS) {
    if (!installed(program)) continue;
    const server = await start();
    try {
      const url = await server.createDatabase();
      const db = await connect({ type, url });
      await db.synchronize();
      await db.manager.insert(
        'orders',
        Array.from({ length: ROWS }, (_, step) => order(step)),
      );
      await db.destroy();
      for (const query of Object.keys(QUERIES) as Input['query'][]) {
        await compare({
          title: `TypeORM on ${type}: ${query}`,
          unit: 'ms a query',
          module: import.meta.url,
          names: Object.keys(candidates),
          input: { type, url, query } satisfies Input,
          rounds: 101,
        });
      }
    } finally {
      await server.stop();
    }
  }
}
