// A holder shows that it lives by listening on a socket named after its token. The kernel answers
// while the process is blocked or stopped, and refuses once it is dead. A PID cannot tell that:
// it is reused after a reboot, and is the same in every container.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';

export async function announce(holder: string): Promise<() => void> {
  const server = createServer((socket) => socket.destroy()).unref();
  // `exclusive` keeps node:cluster from handing the socket to the primary, which outlives us.
  await once(server.listen({ path: addressOf(holder), exclusive: true }), 'listening');
  server.on('error', () => {});
  return () => void server.close();
}

export async function isAlive(holder: string): Promise<boolean> {
  const socket = connect(addressOf(holder));
  try {
    await once(socket, 'connect');
    return true;
  } catch (error) {
    // Any other error, such as the full backlog of a blocked process, means that it lives.
    return !['ECONNREFUSED', 'ENOENT'].includes((error as NodeJS.ErrnoException).code ?? '');
  } finally {
    socket.destroy();
  }
}

function addressOf(holder: string): string {
  const name = `snowflake-id-${encodeURIComponent(holder)}`;
  if (process.platform === 'win32') return `\\\\.\\pipe\\${name}`;
  // Linux has sockets with no file. Node versions disagree on their padding, so the name is full.
  return process.platform === 'linux' ? `\0${name}`.padEnd(107, '-') : `/tmp/${name}`;
}
