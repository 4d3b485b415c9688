import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';

const inside = (parent: string, rest: string) =>
  existsSync(parent) ? readdirSync(parent).map((name) => join(parent, name, rest)) : [];
const onPath = (name: string) =>
  [...(process.env.PATH ?? '').split(delimiter), '/usr/sbin'].map((dir) => join(dir, name));
const postgresBin = () => spawnSync('pg_config', ['--bindir'], { encoding: 'utf8' }).stdout ?? '';
const fetchedMysql = join(
  process.env.XDG_CACHE_HOME || join(homedir(), '.cache'),
  'nestjs-snowflake-id/mysql/bin/mysqld',
);
/** MariaDB has a `mysqld` too, which is a link to its own server. */
const isMysql = (path: string) => existsSync(path) && !realpathSync(path).endsWith('mariadbd');

/** Where each program may be, by the name of its Debian package. */
const PLACES = {
  postgresql: () => [join(postgresBin().trim(), 'postgres'), ...onPath('postgres')],
  pgbouncer: () => onPath('pgbouncer'),
  'mysql-server': () => [...onPath('mysqld'), fetchedMysql].filter(isMysql),
  'mariadb-server': () => onPath('mariadbd'),
  'redis-server': () => onPath('redis-server'),
  'etcd-server': () => onPath('etcd'),
  'etcd-client': () => onPath('etcdctl'),
  zookeeper: () => ['/usr/share/java/zookeeper.jar'],
  chromium: () => ['chromium', 'chromium-browser'].flatMap(onPath),
  libfaketime: () => inside('/usr/lib', 'faketime/libfaketimeMT.so.1'),
};

export type Program = keyof typeof PLACES;

export function locate(program: Program): string {
  const path = PLACES[program]().find((place) => existsSync(place));
  if (path) return path;
  const command =
    program === 'mysql-server' ? 'test/fetch-mysql.sh' : `sudo apt-get install ${program}`;
  throw new Error(`${program} is not installed. On Debian: ${command}`);
}

/** False, with a line on how to install it, if one is missing. Under CI that is a failure. */
export function installed(...programs: Program[]): boolean {
  try {
    programs.forEach(locate);
    return true;
  } catch (error) {
    if (process.env.CI === 'true') throw error;
    process.stderr.write(`Skipping tests: ${(error as Error).message}\n`);
    return false;
  }
}
