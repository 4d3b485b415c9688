// What the guards and opaque keys cost a statement, from the call to its result. A row has two IDs.
import { randomUUID } from 'node:crypto';
import {
  DataSource,
  type DataSourceOptions,
  EntitySchema,
  type EntitySchemaColumnOptions,
  In,
  MoreThan,
  type Repository,
} from 'typeorm';
import { type Database, FIRST_ID, onEachServer, repeat } from './databases.js';
import { type Candidate, type Candidates, compare, type Sample } from './harness.js';

interface Input extends Database {
  statement: string;
}

interface Order {
  id: string;
  ownerId: string;
  customer: string;
  totalCents: number;
}

interface Table {
  orders: Repository<Order>;
  /** The keys of its rows, in order. */
  ids: string[];
  newRow(): Partial<Order>;
}

interface Keys {
  id: EntitySchemaColumnOptions;
  ownerId: EntitySchemaColumnOptions;
  /** Makes a new row's key, where no column does. */
  next?: () => string;
  /** Gives the ID of another table's row. */
  owner: (step: number) => string;
}

type Statement = [rows: number, run: (table: Table) => Promise<unknown[]>];

const ROWS = 1000;
let serial = 0;

const plainId = (step: number): string => String(FIRST_ID + BigInt(step));

const finding = (rows: number): Statement => [
  rows,
  ({ orders, ids }) =>
    orders.findBy({ id: rows === 1 ? ids[serial++ % ROWS] : In(ids.slice(-rows)) }),
];

const inserting = (rows: number): Statement => [
  rows,
  async (table) =>
    (await table.orders.insert(Array.from({ length: rows }, () => table.newRow()))).identifiers,
];

const querying = (rows: number, comment = (): string => ''): Statement => [
  rows,
  ({ orders, ids }) => {
    const isPostgres = orders.manager.connection.options.type === 'postgres';
    const [one, list] = isPostgres ? ['= $1', '= ANY($1)'] : ['= ?', 'IN (?)'];
    const sql = `SELECT * FROM ${orders.metadata.tableName} WHERE id ${rows === 1 ? one : list}`;
    return orders.query(sql + comment(), [rows === 1 ? ids[serial++ % ROWS] : ids.slice(-rows)]);
  },
];

const unique = (): string => ` /* ${serial++} */`;

const STATEMENTS: Record<string, Statement> = {
  'find, 1 ID': finding(1),
  'find, 10 IDs': finding(10),
  'find, 100 IDs': finding(100),
  'find, 1,000 IDs': finding(ROWS),
  'find, all 1,000 rows': [ROWS, ({ orders }) => orders.find()],
  'a page of 50': [
    50,
    ({ orders, ids }) =>
      orders.find({ where: { id: MoreThan(ids[serial++ % 900]) }, order: { id: 'ASC' }, take: 50 }),
  ],
  'insert, 1 row': inserting(1),
  'insert, 1,000 rows': inserting(ROWS),
  'query(), 1 ID': querying(1),
  'query(), 10 IDs': querying(10),
  'query(), 100 IDs': querying(100),
  'query(), 1,000 IDs': querying(ROWS),
  'query() with new SQL each time, 1 ID': querying(1, unique),
  'query() with new SQL each time, 1,000 IDs': querying(ROWS, unique),
};
const OPAQUE_STATEMENTS = [
  'find, 1 ID',
  'find, all 1,000 rows',
  'find, 1,000 IDs',
  'insert, 1 row',
  'insert, 1,000 rows',
];

async function running({ type, url, statement }: Input, keys: Keys): Promise<Candidate> {
  const { id, ownerId, next, owner } = keys;
  const entity = new EntitySchema<Order>({
    name: `orders_${process.pid}`,
    columns: { id, ownerId, customer: { type: String }, totalCents: { type: Number } },
  });
  const options = {
    type,
    url,
    entities: [entity],
    synchronize: true,
    installExtensions: false,
    uuidExtension: 'pgcrypto',
  };
  const db = await new DataSource(options as DataSourceOptions).initialize();
  const orders = db.getRepository(entity);
  const owners = Array.from({ length: ROWS }, (_, step) => owner(step));
  const newRow = (): Partial<Order> => ({
    id: next?.(),
    ownerId: owners[serial++ % ROWS],
    customer: 'Ada',
    totalCents: 1999,
  });
  await orders.insert(Array.from({ length: ROWS }, newRow));
  const ids = (await orders.find({ order: { id: 'ASC' } })).map((order) => order.id);
  const [rows, run] = STATEMENTS[statement];
  const round = (): Promise<Sample> => repeat(() => run({ orders, ids, newRow }), rows);
  // V8 needs thousands of calls to optimise all of TypeORM's path.
  for (let count = 0; count < (rows < ROWS ? 250 : 40); count++) await round();
  return { round, close: () => db.destroy() };
}

/** Only these candidates load the package. They make their IDs with a real generator. */
async function snowflakeKeys({ type, url }: Database, isOpaque: boolean): Promise<Keys> {
  const { createGenerator } = await import('nestjs-snowflake-id/core');
  const { opaqueId } = await import('nestjs-snowflake-id/opaque');
  const { snowflakeColumn, useGenerator } = await import('nestjs-snowflake-id/typeorm');
  const store =
    type === 'postgres'
      ? (await import('nestjs-snowflake-id/postgres')).postgresStore({ connectionString: url })
      : (await import('nestjs-snowflake-id/mysql')).mysqlStore({ uri: url });
  useGenerator(await createGenerator({ store }));
  const [order, user] = isOpaque
    ? ['ord', 'usr'].map((prefix) => opaqueId({ prefix, secret: randomUUID() }))
    : [];
  return {
    id: snowflakeColumn({ primary: true, ...(order && { opaque: order }) }),
    ownerId: snowflakeColumn(user && { opaque: user }),
    owner: (step) => user?.encode(plainId(step)) ?? plainId(step),
  };
}

export const candidates: Candidates<Input> = {
  'bigint keys, without the package': (input) =>
    running(input, {
      id: { type: 'bigint', primary: true },
      ownerId: { type: 'bigint' },
      next: () => plainId(serial++),
      owner: plainId,
    }),
  'Snowflake keys': async (input) => running(input, await snowflakeKeys(input, false)),
  'UUID keys, without the package': (input) =>
    running(input, {
      id: { type: 'uuid', primary: true, generated: 'uuid' },
      ownerId: input.type === 'mysql' ? { type: 'varchar', length: 36 } : { type: 'uuid' },
      owner: () => randomUUID(),
    }),
  'opaque keys': async (input) => running(input, await snowflakeKeys(input, true)),
};

export async function run(): Promise<void> {
  const names = Object.keys(candidates);
  await onEachServer(async (database) => {
    // MariaDB is never asked for types, and is otherwise treated like MySQL.
    if (database.type === 'mariadb') return;
    const measure = (statement: string, pair: string[]): Promise<unknown> =>
      compare({
        title: `TypeORM on ${database.type}: ${statement}`,
        unit: 'ms a statement',
        module: import.meta.url,
        names: pair,
        input: { ...database, statement } satisfies Input,
        rounds: 101,
      });
    for (const statement of Object.keys(STATEMENTS)) await measure(statement, names.slice(0, 2));
    for (const statement of OPAQUE_STATEMENTS) await measure(statement, names.slice(2));
  });
}
