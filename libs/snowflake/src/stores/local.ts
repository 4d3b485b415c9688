import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { SnowflakeError } from '../id/error.js';
import type { Entry, LeaseStore, StoreConnection, Write } from '../lease/store.js';
import { announce, isAlive } from './local-liveness.js';
import { namesIn, readVersioned, writeVersioned } from './versioned-file.js';

export interface LocalStoreOptions {
  /** Default: `nestjs-snowflake-id` in the user's state folder. */
  stateDir?: string;
}

/** Leases in files, for the processes of one host. */
export function localStore({ stateDir = userStateDir() }: LocalStoreOptions = {}): LeaseStore {
  if (typeof stateDir !== 'string' || stateDir === '') {
    throw new SnowflakeError('INVALID_OPTION', 'stateDir must be the path of a folder.');
  }
  const root = resolve(stateDir);
  const readSync = (namespace: string, key: string): Entry | undefined =>
    readVersioned(join(root, namespace, key));
  const compareAndSetSync = ({ namespace, key, version, value }: Write): boolean =>
    writeVersioned(join(root, namespace, key), version, value);

  const connection: StoreConnection = {
    async read(namespace, only) {
      const entries = new Map<string, Entry>();
      for (const key of only ? [only] : namesIn(join(root, namespace))) {
        const entry = readSync(namespace, key);
        if (entry) entries.set(key, entry);
      }
      return { entries };
    },
    compareAndSet: async (write) => compareAndSetSync(write),
    close: async () => {},
  };
  return {
    name: 'local',
    connect: () => connection,
    howToReset: (namespace) => `delete the folder ${join(root, namespace)}`,
    local: { readSync, compareAndSetSync, announce, isAlive },
  };
}

function userStateDir(): string {
  const { XDG_STATE_HOME, LOCALAPPDATA } = process.env;
  const parent = XDG_STATE_HOME || LOCALAPPDATA || join(homedir(), '.local', 'state');
  return join(parent, 'nestjs-snowflake-id');
}
