import type pg from 'pg';

/** The part of `pg`, or of a driver that stands in for it, that the store uses. */
export interface PostgresDriver {
  Client: typeof pg.Client;
}

/** What `pg.Client` has beyond its types. Other drivers may lack it. */
type Client = pg.Client & { unref?(): void };

/**
 * One connection, which stays open between renewals: on a server with no slot to spare, one that
 * was given up could not be had again. It neither hangs nor keeps the process alive.
 */
export class PostgresSession {
  readonly #driver: PostgresDriver;
  readonly #config: pg.PoolConfig;
  #client: Client | undefined;

  constructor(driver: PostgresDriver, config: pg.PoolConfig) {
    this.#driver = driver;
    this.#config = config;
  }

  /** Connects at first, and again if the server or the network has ended the connection. */
  async ready(): Promise<void> {
    if (this.#client) return;
    const config = this.#config;
    const Client = (config.Client ?? this.#driver.Client) as typeof pg.Client;
    const client: Client = (this.#client = new Client({
      ...config,
      application_name: config.application_name ?? 'snowflake-id',
    }));
    client.on('error', () => client === this.#client && this.close());
    await client.connect();
    client.unref?.();
    // A pool waits for this hook too, though its type does not say so.
    await Promise.resolve(config.onConnect?.(client));
  }

  /** Runs statements as one transaction, in one round trip, and gives the result of the last. */
  async run<Row extends object>(statements: string[]): Promise<pg.QueryResult<Row>> {
    await this.ready();
    const results: unknown = await this.#client!.query(statements.join(';\n'));
    return (results as pg.QueryResult<Row>[]).at(-1)!;
  }

  close(): void {
    const client = this.#client;
    this.#client = undefined;
    client?.end().catch(() => {});
    // pg leaves the last step to the server, which may be out of reach.
    client?.connection?.stream.destroy();
  }
}
