import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

/**
 * `drop` cuts and refuses connections. `stall` swallows everything and closes nothing.
 * `mute` delivers requests and swallows the replies. `linger` delivers all but a close.
 */
export type ProxyMode = 'pass' | 'drop' | 'stall' | 'mute' | 'linger';
export type FaultProxy = Awaited<ReturnType<typeof startProxy>>;

/** A loopback TCP proxy in front of a test server. */
export async function startProxy(targetPort: number) {
  let connectDelayMs = 0;
  let mode: ProxyMode = 'pass';
  const sockets = new Set<Socket>();

  function relay(from: Socket, to: Socket, swallowedIn: ProxyMode[]) {
    // A stream with a hole in it is useless, so it stays silent after the fault has ended.
    let broken = false;
    const blocked = () => (broken ||= swallowedIn.includes(mode));
    sockets.add(from.setNoDelay());
    from.on('data', (chunk) => blocked() || to.write(chunk));
    const mayClose = () => !blocked() && mode !== 'linger';
    from.on('end', () => mayClose() && to.end());
    from.on('error', () => {});
    from.on('close', () => {
      sockets.delete(from);
      if (mayClose()) to.destroySoon();
    });
  }

  const server = createServer({ allowHalfOpen: true }, (client) => {
    if (mode === 'drop') return void client.destroy();
    if (connectDelayMs === 0) return join(client);
    setTimeout(
      join,
      connectDelayMs,
      client.on('error', () => {}),
    );
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');

  function join(client: Socket) {
    const upstream = connect(targetPort, '127.0.0.1');
    relay(client, upstream, ['stall']);
    relay(upstream, client, ['stall', 'mute']);
  }

  const cut = () => sockets.forEach((socket) => socket.destroy());
  return {
    port: (server.address() as AddressInfo).port,
    set(next: ProxyMode) {
      mode = next;
      if (mode === 'drop') cut();
    },
    /** Makes each new connection wait, as a server that wakes from sleep does. */
    delayConnects: (ms: number) => void (connectDelayMs = ms),
    async stop() {
      cut();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}
