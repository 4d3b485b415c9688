import { unescape } from 'node:querystring';
import { invalidOption, SnowflakeError } from '../id/error.js';
import type { LeaseStore } from '../lease/store.js';
import { mysqlOptionsOf } from './mysql-url.js';

export interface StoreOptions {
  store?: string;
  stateDir?: string;
  namespace?: string;
}

export const STORE_URLS = 'postgres://…, mysql://…, etcd://…, etcds://… or zookeeper://…';

/** The store that `--store` or else DATABASE_URL names. Undefined means the local store. */
export async function remoteStore(options: StoreOptions): Promise<LeaseStore | undefined> {
  if (options.store !== undefined) return storeAt(options.store.trim(), '--store');
  const url = process.env.DATABASE_URL?.trim();
  return url && options.stateDir === undefined ? storeAt(url, 'DATABASE_URL') : undefined;
}

async function storeAt(url: string, source: string): Promise<LeaseStore> {
  const { scheme, hosts, auth } = splitUrl(url);
  if (scheme === 'postgres' || scheme === 'postgresql') {
    const { postgresStore } = await withPeer('pg', import('../postgres.js'));
    return postgresStore({ connectionString: url });
  }
  if (scheme === 'mysql' || scheme === 'mariadb') {
    const { mysqlStore } = await withPeer('mysql2', import('../mysql.js'));
    return mysqlStore(mysqlOptionsOf(url));
  }
  if ((scheme === 'etcd' || scheme === 'etcds') && hosts !== '') {
    const { etcdStore } = await withPeer('etcd3', import('../etcd.js'));
    const protocol = scheme === 'etcds' ? 'https' : 'http';
    return etcdStore({ hosts: hosts.split(',').map((host) => `${protocol}://${host}`), auth });
  }
  if (scheme === 'zookeeper' && hosts !== '') {
    const { zookeeperStore } = await withPeer('node-zookeeper-client', import('../zookeeper.js'));
    return zookeeperStore({
      connectionString: hosts,
      auth: auth && { scheme: 'digest', credentials: `${auth.username}:${auth.password}` },
    });
  }
  // The URL is not quoted, since it may hold a password.
  throw invalidOption(
    `${source} does not name a store. Give --store ${STORE_URLS}, or --state-dir for the local store.`,
  );
}

interface UrlParts {
  scheme: string;
  hosts: string;
  auth?: { username: string; password: string };
}

/** Reads `scheme://[user:password@]host:port[,host:port…]`; `URL` takes only one host. */
function splitUrl(url: string): UrlParts {
  const [, scheme = '', login, hosts = ''] = /^(\w+):\/\/(?:(.*)@)?(.*?)\/?$/.exec(url) ?? [];
  const [username, ...password] = login?.split(':').map((part) => unescape(part)) ?? [];
  const auth = username === undefined ? undefined : { username, password: password.join(':') };
  return { scheme, hosts: hosts.replaceAll(' ', ''), auth };
}

export async function withPeer<Module>(peer: string, loading: Promise<Module>): Promise<Module> {
  try {
    return await loading;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ERR_MODULE_NOT_FOUND') throw error;
    throw new SnowflakeError(
      'UNSUPPORTED',
      `This store needs the package ${peer}. Install it beside nestjs-snowflake-id: npm install ${peer}`,
    );
  }
}
