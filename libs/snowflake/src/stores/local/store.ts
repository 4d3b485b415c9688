import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { invalidOption, SnowflakeError } from '../../id/error.js';
import type { LocalStore } from '../../lease/local-access.js';
import { leaseIn } from '../../lease/records.js';
import type { LeaseStore, StoreEntry, StoreConnection, StoreWrite } from '../../lease/store.js';
import { announce, isAlive } from './liveness.js';
import { namesIn, readVersioned, writeVersioned } from './versioned-file.js';

export interface LocalStoreOptions {
  /** Default: `nestjs-snowflake-id` in the user's state folder. */
  stateDir?: string;
}

const SET_STATE_DIR =
  'Set stateDir (SNOWFLAKE_STATE_DIR) to a folder that this process can write and that outlives it.';

/** @internal */
export function localStore(options?: LocalStoreOptions): LocalStore;
/** A store that keeps leases in files, for the processes of one host. */
export function localStore(options?: LocalStoreOptions): LeaseStore;
export function localStore({ stateDir = userStateDir() }: LocalStoreOptions = {}): LocalStore {
  if (typeof stateDir !== 'string' || stateDir === '') {
    throw invalidOption('stateDir must be the path of a folder.');
  }
  const root = resolve(stateDir);

  function onFiles<T>(use: () => T): T {
    try {
      return use();
    } catch (error) {
      const cause = `The local store cannot use ${root} (${(error as Error).message}).`;
      throw new SnowflakeError('STORE_NOT_SET_UP', `${cause} ${SET_STATE_DIR}`);
    }
  }
  const readSync = (namespace: string, key: string): StoreEntry | undefined =>
    onFiles(() => readVersioned(join(root, namespace, key)));
  const compareAndSetSync = ({ namespace, key, version, value }: StoreWrite): boolean =>
    onFiles(() => writeVersioned(join(root, namespace, key), version, value));

  const connection: StoreConnection = {
    async read(namespace, keys = onFiles(() => namesIn(join(root, namespace)))) {
      const entries = new Map<string, StoreEntry>();
      for (const key of keys) {
        const entry = readSync(namespace, key);
        if (!entry) continue;
        const holder = leaseIn(key, entry)?.holder;
        entries.set(key, holder ? { ...entry, holderLives: await isAlive(holder) } : entry);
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

/** @internal Reads a lease record. A file that cannot be read counts as no record. */
export function localRecord(
  stateDir: string | undefined,
  namespace: string,
  key: string,
): string | undefined {
  try {
    const entry = localStore({ stateDir }).local.readSync(namespace, key);
    return leaseIn(key, entry) && entry?.value;
  } catch {
    return undefined;
  }
}

function userStateDir(): string {
  const { XDG_STATE_HOME, LOCALAPPDATA } = process.env;
  const parent = XDG_STATE_HOME || LOCALAPPDATA || join(homeFolder(), '.local', 'state');
  return join(parent, 'nestjs-snowflake-id');
}

function homeFolder(): string {
  try {
    if (homedir() !== '') return homedir();
  } catch {
    // HOME is unset and the user has no account entry, as in many containers.
  }
  throw new SnowflakeError(
    'STORE_NOT_SET_UP',
    `The local store has no home folder to keep its files in. ${SET_STATE_DIR}`,
  );
}
