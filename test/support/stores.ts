import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type LeaseStore, localStore } from 'nestjs-snowflake-id/core';
import { startEtcd } from './etcd.js';
import { startMysql } from './mysql.js';
import { compileExample, exampleStore } from './own-store.js';
import { startPostgres } from './postgres.js';
import type { Program } from './programs.js';
import { startRedis } from './redis.js';
import { startZookeeper } from './zookeeper.js';

export type StoreKind = 'postgres' | 'mysql' | 'mariadb' | 'etcd' | 'zookeeper' | 'local' | 'redis';

/** Enough to open a store, in a form that can be sent to another process. */
export interface StoreAddress {
  kind: StoreKind;
  ports: number[];
  stateDir?: string;
}

export interface StoreServer {
  address: StoreAddress;
  crash?: () => Promise<unknown>;
  crashLeader?: () => Promise<unknown>;
  /** Freezes the member with this index, until `resume`. */
  silence?: (member: number) => void;
  resume?(): Promise<void>;
  stop(): Promise<void>;
}

export const STORE_PROGRAMS: Record<StoreKind, Program[]> = {
  postgres: ['postgresql'],
  mysql: ['mysql-server'],
  mariadb: ['mariadb-server'],
  etcd: ['etcd-server'],
  zookeeper: ['zookeeper'],
  local: [],
  // The example of docs/own-store.md.
  redis: ['redis-server'],
};

/** `members` is the size of an etcd or ZooKeeper cluster. */
export async function startStore(kind: StoreKind, members = 1): Promise<StoreServer> {
  if (kind === 'local') {
    const stateDir = mkdtempSync(join(tmpdir(), 'snowflake-state-'));
    const stop = async () => rmSync(stateDir, { recursive: true, force: true });
    return { address: { kind, ports: [], stateDir }, stop };
  }
  if (kind === 'postgres' || kind === 'mysql' || kind === 'mariadb') {
    const server = await (kind === 'postgres' ? startPostgres() : startMysql(`${kind}-server`));
    return { ...server, address: { kind, ports: [server.port] } };
  }
  if (kind === 'redis') {
    await compileExample();
    const server = await startRedis({ appendonly: 'yes' });
    return { ...server, address: { kind, ports: [server.port] } };
  }
  const cluster = await (kind === 'etcd' ? startEtcd(members) : startZookeeper(members));
  return { ...cluster, address: { kind, ports: cluster.ports } };
}

/** Loads only the client that it needs, so that a child process starts quickly. */
export async function openStore({ kind, ports, stateDir }: StoreAddress): Promise<LeaseStore> {
  const hosts = ports.map((port) => `127.0.0.1:${port}`);
  switch (kind) {
    case 'local':
      return localStore({ stateDir });
    case 'etcd':
      return (await import('nestjs-snowflake-id/etcd')).etcdStore({ hosts });
    case 'zookeeper': {
      const { zookeeperStore } = await import('nestjs-snowflake-id/zookeeper');
      return zookeeperStore({ connectionString: hosts.join() });
    }
    case 'redis':
      return exampleStore(`redis://${hosts[0]}`);
    case 'mysql':
    case 'mariadb': {
      const { mysqlStore } = await import('nestjs-snowflake-id/mysql');
      return mysqlStore({ uri: `mysql://root@${hosts[0]}/app` });
    }
    case 'postgres': {
      const { postgresStore } = await import('nestjs-snowflake-id/postgres');
      return postgresStore({ connectionString: `postgres://postgres@${hosts[0]}/postgres` });
    }
  }
}
