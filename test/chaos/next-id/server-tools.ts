import { execFile } from 'node:child_process';
import { statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { fakeClock } from '../../support/fake-clock.js';
import { query, startPostgres } from '../../support/postgres.js';
import { launch, stopProcess } from '../../support/processes.js';
import { locate } from '../../support/programs.js';

/** Runs one of the server's own client programs. */
export function runTool(name: string, ...args: string[]) {
  return promisify(execFile)(join(dirname(locate('postgresql')), name), args);
}

/** A server that can be crashed and started again under libfaketime, with `restart(clock.env)`. */
export async function startPostgresWithClock() {
  const server = await startPostgres();
  const { data, port, url } = server;
  const { uid, gid } = statSync(data);
  // A crash of the server alone loses nothing that fsync would have kept.
  const settings = ['listen_addresses=127.0.0.1', 'unix_socket_directories=', 'fsync=off'];
  const args = ['-D', data, '-p', String(port), ...settings.map((setting) => `--${setting}`)];
  let crashPresent = server.crash;
  return {
    data,
    port,
    url,
    createDatabase: () => server.createDatabase(),
    clock: fakeClock(join(dirname(data), 'clock')),
    async restart(env?: NodeJS.ProcessEnv) {
      await crashPresent();
      const options = { cwd: data, uid, gid, env };
      const child = await launch(locate('postgresql'), args, options, () => query(url, 'SELECT 1'));
      crashPresent = () => stopProcess(child, 'SIGQUIT');
    },
    async stop() {
      await crashPresent();
      await server.stop();
    },
  };
}

export async function dumpAndRestore(
  server: { data: string },
  from: string,
  to: string,
  ...dumpFlags: string[]
) {
  const file = join(dirname(server.data), 'dump');
  await runTool('pg_dump', '--format=custom', '--no-sync', `--file=${file}`, ...dumpFlags, from);
  await runTool('pg_restore', '--single-transaction', `--dbname=${to}`, file);
}
