import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { SESSION_NAME } from './database.js';

const CANCELLED = '57014';
/** Lost connections, a server that is stopping or starting, and a database that is being swapped. */
const OUTAGE = /^(E[A-Z]+|08...|57P0.|3D000|55000)$/;

const asBytes = "string_agg(int8send(id), '') AS ids";
const select = (count: number) =>
  `SELECT ${asBytes} FROM (SELECT snowflake_id.next_id() AS id FROM generate_series(1, ${count})) AS s`;
const insert = (count: number) =>
  `WITH made AS (INSERT INTO orders SELECT FROM generate_series(1, ${count}) RETURNING id)
   SELECT ${asBytes} FROM made`;

/** One database session that takes IDs in every way, and connects again after each fault. */
export class Session {
  readonly batches: BigInt64Array[] = [];
  readonly failures: string[] = [];
  ids = 0;
  cancels = 0;
  /** Statements that began with an ID no higher than one that any session had before. */
  backwards = 0;
  #stopped = false;
  readonly #running: Promise<void>;

  constructor(
    readonly url: () => string,
    readonly seen: { highest: bigint },
  ) {
    this.#running = this.#run();
  }

  stop() {
    this.#stopped = true;
    return this.#running;
  }

  async #run() {
    while (!this.#stopped) {
      const client = new pg.Client({
        connectionString: this.url(),
        application_name: SESSION_NAME,
      });
      client.on('error', () => {});
      try {
        await client.connect();
        while (!this.#stopped) await this.#round(client);
      } catch (error) {
        const { code, message } = error as pg.DatabaseError;
        if (code === CANCELLED) this.cancels++;
        else if (!OUTAGE.test(code ?? 'ECLOSED')) this.failures.push(message);
        await sleep(20);
      } finally {
        await client.end();
      }
    }
  }

  async #round(client: pg.Client) {
    const take = async (statement: string) => {
      const { highest } = this.seen;
      const bytes: Buffer = (await client.query(statement)).rows[0].ids;
      const ids = new BigInt64Array(new Uint8Array(bytes.swap64()).buffer);
      if (ids[0] <= highest) this.backwards++;
      return ids;
    };
    await client.query('BEGIN');
    const aborted = await take(insert(200));
    await sleep(5);
    await client.query('ROLLBACK');
    // After a crash with the clock behind, an aborted ID may come again unless a commit followed.
    this.#keep(aborted, await take(insert(1)));
    this.#keep(await take(insert(500)));
    this.#keep(await take(select(10_000)));
  }

  #keep(...batches: BigInt64Array[]) {
    this.batches.push(...batches);
    for (const { length } of batches) this.ids += length;
    const last = batches.at(-1)!.at(-1)!;
    if (last > this.seen.highest) this.seen.highest = last;
  }
}
