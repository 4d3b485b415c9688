import { once } from 'node:events';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';

/** Listens on loopback and returns the URL. `app.listen` has no option for the backlog. */
export async function listen(server: Server, port: number): Promise<string> {
  // Node's defaults, 511 waiting connections and 5 s of idleness, reset some in a burst of thousands.
  server.keepAliveTimeout = 60_000;
  try {
    await once(server.listen({ host: '127.0.0.1', port, backlog: 8192 }), 'listening');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EADDRINUSE') throw error;
    throw new Error(`Port ${port} is in use. Stop what is using it, or set PORT to another.`);
  }
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
