import { execFile } from 'node:child_process';
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir, userInfo } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import mysql from 'mysql2/promise';
import { freePort, launch, stopProcess } from './processes.js';
import { locate } from './programs.js';

export const MYSQL_SERVERS = ['mysql-server', 'mariadb-server'] as const;
export type MysqlProgram = (typeof MYSQL_SERVERS)[number];
export type MysqlServer = Awaited<ReturnType<typeof startMysql>>;
export type MysqlSettings = Record<string, string | number>;

const run = promisify(execFile);

/** Runs statements on a connection of their own. A `bigint` column comes back as text. */
export async function mysqlQuery(uri: string, text: string, values?: unknown[]): Promise<any> {
  const exact = { supportBigNumbers: true, bigNumberStrings: true };
  const connection = await mysql.createConnection({ uri, multipleStatements: true, ...exact });
  connection.on('error', () => {});
  try {
    return (await connection.query(text, values))[0];
  } finally {
    await connection.end();
  }
}

/** On the PATH, MariaDB's programs may go by MySQL's names. */
function besideMysql(name: string) {
  const path = join(dirname(locate('mysql-server')), name);
  return existsSync(path) ? path : name;
}

/** Runs the client or the dump program that comes with the server at this URL. */
async function toolFor(url: string, tool: 'client' | 'dump', options: string[], input = '') {
  const [{ version }] = await mysqlQuery(url, 'SELECT VERSION() AS version');
  const [program, ...own] = version.includes('MariaDB')
    ? { client: ['mariadb'], dump: ['mariadb-dump'] }[tool]
    : { client: [besideMysql('mysql')], dump: [besideMysql('mysqldump'), '--set-gtid-purged=OFF'] }[
        tool
      ];
  const { port, pathname, username, password } = new URL(url);
  const login = ['--no-defaults', '-h127.0.0.1', `-P${port}`, `-u${username}`];
  const running = run(
    program,
    [...login, ...own, ...options, decodeURIComponent(pathname.slice(1))],
    { maxBuffer: Infinity, env: { ...process.env, MYSQL_PWD: decodeURIComponent(password) } },
  );
  // A client that stops at an error does not read the rest.
  running.child.stdin!.on('error', () => {}).end(input);
  return running;
}

/** What the server's dump program writes for the database at this URL. */
export async function dumpOf(url: string, ...options: string[]) {
  return (await toolFor(url, 'dump', options)).stdout;
}

/** Feeds a script to the server's own client. It rejects, with `stderr`, if the script fails. */
export function mysqlClient(url: string, script: string, ...options: string[]) {
  return toolFor(url, 'client', options, script);
}

/** Makes a new server a read-only replica of the one at this port, which must have `log-bin`. */
export function follow({ program, url }: MysqlServer, primaryPort: number) {
  const source =
    program === 'mysql-server'
      ? `REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = ${primaryPort}, SOURCE_USER = 'root'`
      : `MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = ${primaryPort}, MASTER_USER = 'root'`;
  return mysqlQuery(url, `SET GLOBAL read_only = ON; CHANGE ${source}; START REPLICA`);
}

/** Fills the data folder, and gives the flags that the server needs in order to use it. */
async function initialize(program: MysqlProgram, data: string) {
  // A server that starts deletes all temporary tables in its tmpdir, so none may share one.
  const folders = [`--datadir=${data}`, `--tmpdir=${dirname(data)}`];
  const common = ['--no-defaults', ...folders, `--user=${userInfo().username}`];
  if (program === 'mysql-server') {
    const flags = [...common, '--innodb-redo-log-capacity=64M'];
    await run(locate(program), [...flags, '--initialize-insecure']);
    // MySQL's second protocol would open another port, on every address.
    return [...flags, '--mysqlx=OFF', '--secure-file-priv=NULL'];
  }
  const flags = [...common, '--innodb-log-file-size=16M'];
  const install = ['--auth-root-authentication-method=normal', '--skip-test-db'];
  await run('mariadb-install-db', [...flags, ...install]);
  return flags;
}

/** A real server on a free loopback port, with temporary data and an empty database `app`. */
export async function startMysql(program: MysqlProgram, settings: MysqlSettings = {}) {
  const cwd = mkdtempSync(join(tmpdir(), 'snowflake-mysql-'));
  const data = join(cwd, 'data');
  const common = await initialize(program, data);

  const port = await freePort();
  const urlOf = (database: string) => `mysql://root@127.0.0.1:${port}/${database}`;
  const socket = join(cwd, 'socket');
  const all = { port, 'bind-address': '127.0.0.1', socket, ...settings };
  const flags = Object.entries(all).map(([name, value]) => `--${name}=${value}`);
  const boot = (...more: string[]) =>
    launch(locate(program), [...common, ...flags, ...more], { cwd }, () =>
      mysqlQuery(urlOf(''), 'SELECT 1'),
    );
  let child = await boot();
  // Not logged, since a replica has its own, and MySQL's would stop at a second one.
  await mysqlQuery(urlOf(''), 'SET sql_log_bin = 0; CREATE DATABASE app');
  let databases = 0;

  return {
    program,
    port,
    url: urlOf('app'),
    data,
    socket,
    /** Makes an empty database and returns its URL. */
    async createDatabase() {
      const name = `test_${++databases}`;
      await mysqlQuery(urlOf(''), `CREATE DATABASE ${name}`);
      return urlOf(name);
    },
    /** Kills the server, as a crash does, and keeps the data. */
    crash: () => stopProcess(child),
    async resume() {
      child = await boot();
    },
    /** Shuts down cleanly, and starts with these flags too. */
    async restart(...more: string[]) {
      await stopProcess(child, 'SIGTERM');
      child = await boot(...more);
    },
    stop: async () => {
      await stopProcess(child);
      rmSync(cwd, { recursive: true, force: true });
    },
  };
}
