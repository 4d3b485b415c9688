import type { Socket } from 'node:net';
import zookeeper from 'node-zookeeper-client';
import type { Entry, LeaseStore, StoreConnection } from '../lease/store.js';
import { checkHosts } from './check-hosts.js';

export interface ZookeeperStoreOptions {
  /** `host:port,host:port`, with an optional `/chroot`. */
  connectionString: string;
  /** With this, new nodes are open to this identity alone. For `digest`: `user:password`. */
  auth?: { scheme: string; credentials: string };
  sessionTimeout?: number;
  spinDelay?: number;
  retries?: number;
}

const ROOT = '/snowflake-id';
const { NO_NODE, NODE_EXISTS, BAD_VERSION } = zookeeper.Exception;

/** Leases under `/snowflake-id`. Takes the options of a `node-zookeeper-client` client. */
export function zookeeperStore(options: ZookeeperStoreOptions): LeaseStore {
  const { connectionString, auth, ...clientOptions } = options;
  checkHosts('connectionString', connectionString?.split(',') ?? []);
  const owner = auth ? new zookeeper.Id('auth', '') : new zookeeper.Id('world', 'anyone');
  return {
    name: 'ZooKeeper',
    connect() {
      const client = zookeeper.createClient(connectionString, clientOptions);
      if (auth) client.addAuthInfo(auth.scheme, Buffer.from(auth.credentials));
      client.connect();
      return connectTo(client, [new zookeeper.ACL(zookeeper.Permission.ALL, owner)]);
    },
    howToReset: (namespace) => `run deleteall ${ROOT}/${namespace} in zkCli`,
  };
}

// The nodes are persistent and never deleted, so a node's version never repeats. A follower may
// serve an old value, which only makes the compare-and-set fail.
function connectTo(client: zookeeper.Client, acls: zookeeper.ACL[]): StoreConnection {
  // The client sends a request that was made earlier ahead of the login.
  const connected = new Promise<void>((resolve) => client.once('connected', resolve));
  const create = (path: string, value: string): Promise<unknown> =>
    call([NODE_EXISTS], (done) => client.create(path, Buffer.from(value), acls, done));

  return {
    async read(namespace, only) {
      await connected;
      const folder = `${ROOT}/${namespace}`;
      const [keys = []] = only
        ? [only]
        : ((await call<[string[]]>([NO_NODE], (done) => client.getChildren(folder, done))) ?? []);
      const entries = new Map<string, Entry>();
      const readInto = async (key: string): Promise<void> => {
        const found = await call<[Buffer, zookeeper.Stat]>([NO_NODE], (done) =>
          client.getData(`${folder}/${key}`, done),
        );
        if (found) entries.set(key, { value: String(found[0]), version: String(found[1].version) });
      };
      await Promise.all(keys.map(readInto));
      return { entries };
    },
    async compareAndSet({ namespace, key, version, value }) {
      await connected;
      const path = `${ROOT}/${namespace}/${key}`;
      if (version !== undefined) {
        const written = await call([BAD_VERSION, NO_NODE], (done) =>
          client.setData(path, Buffer.from(value), Number(version), done),
        );
        return written !== undefined;
      }
      await create(ROOT, '');
      await create(`${ROOT}/${namespace}`, '');
      return (await create(path, value)) !== undefined;
    },
    close: async () => closeForGood(client),
  };
}

/** The callback's results, or undefined if the server answers with one of the `expected` codes. */
function call<Results extends unknown[] = unknown[]>(
  expected: number[],
  send: (done: (error: Error | zookeeper.Exception | null, ...results: Results) => void) => void,
): Promise<Results | undefined> {
  return new Promise((resolve, reject) =>
    send((error, ...results) => {
      if (!error) resolve(results);
      else if (expected.includes((error as zookeeper.Exception).code)) resolve(undefined);
      else reject(error);
    }),
  );
}

interface ConnectionManager {
  socket?: Socket;
  connectTimeoutHandler?: NodeJS.Timeout;
  connect(): void;
  onSocketConnected(): void;
}

/** `close()` alone goes on reconnecting for ever if the server is away or silent. */
function closeForGood(client: zookeeper.Client): void {
  const manager = (client as unknown as { connectionManager: ConnectionManager }).connectionManager;
  const wasConnected = client.getState() === zookeeper.State.SYNC_CONNECTED;
  const hangUp = (): void => {
    clearTimeout(manager.connectTimeoutHandler);
    manager.socket?.destroy();
  };
  manager.connect = () => {};
  manager.onSocketConnected = hangUp;
  client.close();
  if (wasConnected) setTimeout(hangUp, 500).unref();
  else hangUp();
}
