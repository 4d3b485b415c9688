import { execFile, execFileSync } from 'node:child_process';
import { chownSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';
import { freePort, launch, stopProcess } from './processes.js';
import { locate } from './programs.js';

export type PostgresServer = Awaited<ReturnType<typeof startPostgres>>;

/** Postgres and PgBouncer refuse to run as root. */
export function unprivilegedDirectory(prefix: string) {
  const cwd = mkdtempSync(join(tmpdir(), prefix));
  if (process.getuid?.() !== 0) return { cwd };
  const [uid, gid] = ['-u', '-g'].map((flag) => Number(execFileSync('id', [flag, 'nobody'])));
  chownSync(cwd, uid, gid);
  return { cwd, uid, gid };
}

/** Runs one statement on a connection of its own. */
export async function query(connectionString: string, text: string, values?: unknown[]) {
  const client = new pg.Client({ connectionString });
  client.on('error', () => {});
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

/** A real server on a free loopback port, with temporary data. */
export async function startPostgres(settings: Record<string, string | number> = {}) {
  const postgres = locate('postgresql');
  const owner = unprivilegedDirectory('snowflake-pg-');
  const data = join(owner.cwd, 'data');
  const init = ['-D', data, '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--locale=C', '-N'];
  await promisify(execFile)(join(dirname(postgres), 'initdb'), init, owner);

  const port = await freePort();
  const urlOf = (database: string) => `postgres://postgres@127.0.0.1:${port}/${database}`;
  const url = urlOf('postgres');
  const all = { port, listen_addresses: '127.0.0.1', unix_socket_directories: '', ...settings };
  const flags = Object.entries(all).flatMap(([name, value]) => ['-c', `${name}=${value}`]);
  const boot = () => launch(postgres, ['-D', data, ...flags], owner, () => query(url, 'SELECT 1'));
  let child = await boot();
  let databases = 0;

  return {
    port,
    url,
    data,
    /** Makes an empty database and returns its URL. */
    async createDatabase() {
      const name = `test_${++databases}`;
      await query(url, `CREATE DATABASE ${name}`);
      return urlOf(name);
    },
    /** Stops with no checkpoint, as a crash does, and keeps the data. */
    crash: () => stopProcess(child, 'SIGQUIT'),
    async resume() {
      child = await boot();
    },
    async stop() {
      await stopProcess(child, 'SIGQUIT');
      rmSync(owner.cwd, { recursive: true, force: true });
    },
  };
}
