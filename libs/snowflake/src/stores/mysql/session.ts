import type { Socket } from 'node:net';
import { ROLL_BACK, SESSION_SETTINGS, transaction } from './statements.js';

/** The part of `mysql2` that the store uses. TypeORM 0.3 may load `mysql`, which has it too. */
export interface MysqlDriver {
  createConnection(config: object): Connection;
}

interface Connection {
  query(options: object, done: (error: Error | null, results: unknown) => void): unknown;
  on(event: 'error' | 'end', listener: () => void): unknown;
  destroy(): void;
  /** The socket, in `mysql2` and in `mysql`. Neither has a public way to unref or to cut it. */
  stream?: Socket;
  _socket?: Socket;
}

export interface MysqlError extends Error {
  errno?: number;
  /** Set if the server sent the error. */
  sqlState?: string;
}

/** What a statement gives: its rows, with every value as text, or the count of rows written. */
export type Result = Record<string, string>[] | { affectedRows: number };

/** Reads every value as text, whatever the app's own settings for reading rows are. */
const AS_TEXT = {
  rowsAsArray: false,
  nestTables: false,
  typeCast: (field: { buffer(): Buffer | null }) => field.buffer()?.toString() ?? '',
};

/** One connection, which stays open between renewals but does not keep the process alive. */
export class MysqlSession {
  readonly #driver: MysqlDriver;
  readonly #config: object;
  #connection: Connection | undefined;

  constructor(driver: MysqlDriver, config: object) {
    this.#driver = driver;
    this.#config = config;
  }

  /** Connects, unless there is a connection that the server or the network has not ended. */
  async ready(): Promise<void> {
    if (this.#connection) return;
    const connection = (this.#connection = this.#driver.createConnection({
      ...this.#config,
      multipleStatements: true,
      // The app's `flags` could forbid multiple statements, and its `queryFormat` could alter ours.
      flags: undefined,
      queryFormat: undefined,
    }));
    const forget = (): unknown => connection === this.#connection && this.close();
    connection.on('error', forget);
    await this.run(SESSION_SETTINGS).catch((error: unknown) => {
      forget();
      throw error;
    });
    connection.on('end', forget);
    socketOf(connection)?.unref?.();
  }

  /** Sends statements in one message, and gives the result of each. */
  run(statements: string[]): Promise<Result[]> {
    return new Promise((resolve, reject) => {
      if (!this.#connection) throw new Error('the connection was lost');
      this.#connection.query({ sql: statements.join(';\n'), ...AS_TEXT }, (error, results) => {
        if (error) reject(error);
        else resolve((statements.length > 1 ? results : [results]) as Result[]);
      });
    });
  }

  /** As `run`, in a transaction. */
  async transact(statements: string[]): Promise<Result[]> {
    const all = transaction(statements);
    try {
      const first = all.indexOf(statements[0]);
      return (await this.run(all)).slice(first, first + statements.length);
    } catch (error) {
      if ((error as MysqlError).sqlState) await this.run(ROLL_BACK).catch(() => this.close());
      throw error;
    }
  }

  close(): void {
    const connection = this.#connection;
    if (!connection) return;
    this.#connection = undefined;
    connection.destroy();
    // mysql2 waits for the server to close the socket, but the server may be unreachable.
    socketOf(connection)?.destroy();
  }
}

function socketOf(connection: Connection): Socket | undefined {
  return connection.stream ?? connection._socket;
}
