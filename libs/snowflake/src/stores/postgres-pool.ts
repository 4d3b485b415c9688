import { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import type pg from 'pg';
import { REQUEST_TIMEOUT_MS } from '../lease/store-client.js';

/** A pool that neither hangs nor keeps the process alive, whatever the server does. */
export function openPool(
  Pool: typeof pg.Pool,
  config: pg.PoolConfig,
): { pool: pg.Pool; close: () => Promise<void> } {
  const sockets = new Set<Duplex>();
  const pool = new Pool({
    ...config,
    max: config.max ?? 4,
    application_name: config.application_name ?? 'snowflake-id',
    allowExitOnIdle: true,
    connectionTimeoutMillis: REQUEST_TIMEOUT_MS,
    query_timeout: REQUEST_TIMEOUT_MS,
    stream(...args) {
      const socket = config.stream?.(...args) ?? new Socket();
      sockets.add(socket.once('close', () => sockets.delete(socket)));
      return socket;
    },
  });
  // An idle connection that breaks is dropped by the pool; the next request reports the cause.
  pool.on('error', () => {});

  async function close(): Promise<void> {
    await pool.end();
    // pg leaves the last step to the server, which may be out of reach.
    for (const socket of sockets) socket.destroy();
  }
  return { pool, close };
}
