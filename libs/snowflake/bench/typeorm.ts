import { Column, DataSource, Entity, PrimaryGeneratedColumn } from 'typeorm';
import { startPostgres } from '../../../test/support/postgres.js';
import { installed } from '../../../test/support/programs.js';
import { type Candidate, type Candidates, compare } from './harness.js';

interface Input {
  url: string;
  method: 'save' | 'insert';
  rows: number;
}

type Key = 'uuid' | 'string' | 'bigint';

/** Single rows are timed in runs of this many calls. */
const CALLS_IN_A_ROUND = 200;

/** Loads the package only if there is a Snowflake key, so that the baseline runs without it. */
async function defineEntity(table: string, key: Key): Promise<new () => object> {
  const KeyColumn =
    key === 'uuid'
      ? PrimaryGeneratedColumn('uuid')
      : (await import('nestjs-snowflake-id/typeorm')).SnowflakeId({ type: key });

  @Entity(table)
  class Order {
    @KeyColumn id!: unknown;
    @Column() customer!: string;
    @Column() totalCents!: number;
  }
  return Order;
}

async function leaseFrom(connectionString: string): Promise<void> {
  const { createGenerator } = await import('nestjs-snowflake-id/core');
  const { postgresStore } = await import('nestjs-snowflake-id/postgres');
  const { useGenerator } = await import('nestjs-snowflake-id/typeorm');
  useGenerator(await createGenerator({ store: postgresStore({ connectionString }) }));
}

/** Writes to the entity with the first key. Any others only share its DataSource. */
async function writing({ url, method, rows }: Input, ...keys: Key[]): Promise<Candidate> {
  const table = `orders_${process.pid}`;
  const entities = await Promise.all(
    keys.map((key, at) => defineEntity(table + '_'.repeat(at), key)),
  );
  if (keys.some((key) => key !== 'uuid')) await leaseFrom(url);
  const dataSource = new DataSource({ type: 'postgres', url, entities, synchronize: true });
  const orders = (await dataSource.initialize()).getRepository(entities[0]);
  const calls = rows === 1 ? CALLS_IN_A_ROUND : 1;
  let queries = 0;
  dataSource.logger.logQuery = () => (queries += 1);

  return {
    async round() {
      await orders.clear();
      const batches = Array.from({ length: calls }, () =>
        Array.from({ length: rows }, (_, totalCents) =>
          orders.create({ customer: 'Ada', totalCents }),
        ),
      );
      queries = 0;
      const start = performance.now();
      for (const batch of batches) await orders[method](batch);
      const value = (performance.now() - start) / calls;
      const note = `queries: ${queries / calls}`;
      const stored = await orders.count();
      if (stored !== rows * calls)
        throw new Error(`${stored} rows were stored of ${rows * calls}.`);
      return { value, note };
    },
    close: () => dataSource.destroy(),
  };
}

export const candidates: Candidates<Input> = {
  "@PrimaryGeneratedColumn('uuid')": (input) => writing(input, 'uuid'),
  '@SnowflakeId(), string': (input) => writing(input, 'string'),
  '@SnowflakeId(), bigint': (input) => writing(input, 'bigint'),
  'uuid, beside a Snowflake entity': (input) => writing(input, 'uuid', 'string'),
};

export async function run(): Promise<void> {
  if (!installed('postgresql')) return;
  // The wait for the disk is the same for every key, and would hide the difference.
  const server = await startPostgres({ fsync: 'off', autovacuum: 'off' });
  try {
    for (const rows of [1, 10_000]) {
      for (const method of ['save', 'insert'] as const) {
        await compare({
          title: `TypeORM ${method} of ${rows === 1 ? '1 row' : '10,000 rows'}`,
          unit: 'ms a call',
          module: import.meta.url,
          names: Object.keys(candidates),
          input: { url: await server.createDatabase(), method, rows } satisfies Input,
          rounds: rows === 1 ? 101 : 9,
        });
      }
    }
  } finally {
    await server.stop();
  }
}
