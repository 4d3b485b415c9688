import type pg from 'pg';

/** The part of `pg`, or of a driver that stands in for it, that the store uses. */
export interface PostgresDriver {
  Client: typeof pg.Client;
}

/** `pg.Client` has an `unref` that its types leave out. Other drivers may lack it. */
type Client = pg.Client & { unref?(): void };

/** The statements give every value as text. */
export type Result = pg.QueryResult<Record<string, string>>;

/**
 * One connection. It stays open between renewals, because a server with no free slot would not let
 * it reconnect. It never hangs, and does not keep the process alive.
 */
export class PostgresSession {
  readonly #driver: PostgresDriver;
  readonly #config: pg.PoolConfig;
  #client: Client | undefined;

  constructor(driver: PostgresDriver, config: pg.PoolConfig) {
    this.#driver = driver;
    this.#config = config;
  }

  /** Connects, unless there is a connection that the server or the network has not ended. */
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
    // pg's own pool awaits this hook too, though the hook's type does not say so.
    await Promise.resolve(config.onConnect?.(client));
  }

  /** Runs statements as one transaction, in one round trip, and gives the result of the last. */
  async run(statements: string[]): Promise<Result> {
    await this.ready();
    const results: unknown = await this.#client!.query(statements.join(';\n'));
    return (results as Result[]).at(-1)!;
  }

  close(): void {
    const client = this.#client;
    this.#client = undefined;
    client?.end().catch(() => {});
    // pg waits for the server to close the socket, but the server may be unreachable.
    client?.connection?.stream.destroy();
  }
}
