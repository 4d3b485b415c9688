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

type Owner = ReturnType<typeof unprivilegedDirectory>;
type Settings = Record<string, string | number>;

/** Runs one of the server's own programs, such as `pg_dump`. */
export function postgresTool(name: string, args: string[], owner: Partial<Owner> = {}) {
  return promisify(execFile)(join(dirname(locate('postgresql')), name), args, owner);
}

/** A real server on a free loopback port, with temporary data. */
export async function startPostgres(settings: Settings = {}) {
  const owner = unprivilegedDirectory('snowflake-pg-');
  const init = ['-D', 'data', '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--locale=C', '-N'];
  await postgresTool('initdb', init, owner);
  return serve(owner, settings);
}

/** An asynchronous standby of the server at this port. */
export async function startReplica(primaryPort: number) {
  const owner = unprivilegedDirectory('snowflake-pg-');
  const source = `postgres://postgres@127.0.0.1:${primaryPort}`;
  await postgresTool('pg_basebackup', ['-d', source, '-D', 'data', '-RN', '-c', 'fast'], owner);
  const replica = await serve(owner, {});
  return { ...replica, promote: () => query(replica.url, 'SELECT pg_promote()') };
}

async function serve(owner: Owner, settings: Settings) {
  const postgres = locate('postgresql');
  const data = join(owner.cwd, 'data');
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
