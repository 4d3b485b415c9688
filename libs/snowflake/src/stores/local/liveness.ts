// A holder shows that it is alive by listening on a socket named after its token. The kernel
// accepts connections while the process is blocked or stopped, and refuses them once it is dead. A
// PID would not do: PIDs are reused after a reboot, and repeat from one container to the next.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import type { Holder } from '../../lease/local-access.js';

const PREFIX = 'snowflake-id-';
const ON_LINUX = process.platform === 'linux';

/**
 * Linux has sockets with no file, named by a zero byte and up to 107 more bytes. Node 20 pads a
 * shorter name and later versions do not, so they would not find each other's sockets. Holder names
 * are padded to this length, so that the socket's name is always full.
 */
const FULL_LENGTH = 107 - PREFIX.length;

export async function announce(token: string): Promise<Holder> {
  const name = ON_LINUX ? token.padEnd(FULL_LENGTH, '-') : token;
  const server = createServer((socket) => socket.destroy()).unref();
  // `exclusive` keeps node:cluster from handing the socket to the primary, which outlives us.
  await once(server.listen({ path: addressOf(name), exclusive: true }), 'listening');
  server.on('error', () => {});
  return { name, retract: () => void server.close() };
}

export async function isAlive(holder: string): Promise<boolean> {
  const socket = connect(addressOf(holder));
  try {
    await once(socket, 'connect');
    return true;
  } catch (error) {
    // Any other error means that the holder is alive. A blocked one can have a full backlog.
    return !['ECONNREFUSED', 'ENOENT'].includes((error as NodeJS.ErrnoException).code ?? '');
  } finally {
    socket.destroy();
  }
}

function addressOf(holder: string): string {
  const name = PREFIX + encodeURIComponent(holder);
  if (process.platform === 'win32') return `\\\\.\\pipe\\${name}`;
  return ON_LINUX ? `\0${name}` : `/tmp/${name}`;
}
