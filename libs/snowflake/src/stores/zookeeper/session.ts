import type { Socket } from 'node:net';
import zookeeper from 'node-zookeeper-client';
import { SnowflakeError } from '../../id/error.js';
import { REQUEST_TIMEOUT_MS } from '../../lease/store-client.js';

const { NO_NODE, NODE_EXISTS, BAD_VERSION, NO_AUTH } = zookeeper.Exception;

/** Reads go in batches, since the client's work grows with the square of the open requests. */
const BATCH_SIZE = 250;

export interface Server {
  host: string;
  port: number;
}

export interface SessionOptions extends Partial<zookeeper.Option> {
  auth?: { scheme: string; credentials: string };
}

export interface Node {
  text: string;
  stat: zookeeper.Stat;
}

type Done<Result> = (error: Error | zookeeper.Exception | null, result: Result) => void;

/**
 * The client's internals. It has no public way to take an IPv6 address, to stop reconnecting, or to
 * report a zxid (ZooKeeper's transaction ID).
 */
interface ConnectionManager {
  servers: Server[];
  socket: Socket;
  /** The zxid of the last reply. */
  zxid: Buffer;
  connectTimeoutHandler?: NodeJS.Timeout;
  connect(): void;
  onSocketData(data: Buffer): void;
}

/**
 * One TCP connection to one ZooKeeper member. It never reconnects. A member hangs up when it loses
 * its leader, so all requests of a session run under one leader and see one history.
 */
export class ZookeeperSession {
  /** Counts the ensemble's elections. It stays 0 on a standalone server. */
  epoch = 0;

  readonly #client: zookeeper.Client;
  readonly #manager: ConnectionManager;
  readonly #waiting = new Set<(error: Error) => void>();
  #failure: Error | undefined;

  constructor(server: Server, { auth, ...options }: SessionOptions) {
    this.#client = zookeeper.createClient('replaced-below', options);
    this.#manager = Reflect.get(this.#client, 'connectionManager') as ConnectionManager;
    this.#manager.servers = [server];
    if (auth) this.#client.addAuthInfo(auth.scheme, Buffer.from(auth.credentials));
  }

  /** Waits until the member has caught up with its leader. Returns false if `chroot` is missing. */
  async open(chroot: string): Promise<boolean> {
    await this.#connect();
    // A member answers reads from its own copy, which can lag. A transaction goes through the
    // leader, even one that writes nothing or is refused.
    const outcome = await this.#wait<number | undefined>((resolve) =>
      this.#client
        .transaction()
        .check(chroot || '/')
        .commit((error) => resolve((error as zookeeper.Exception | null)?.code)),
    );
    if (outcome !== undefined && outcome !== NO_NODE && outcome !== NO_AUTH) {
      throw new Error(`the server answered with the error ${outcome}`);
    }
    this.epoch = this.#manager.zxid.readUInt32BE(0);
    return outcome !== NO_NODE;
  }

  get(path: string): Promise<Node | undefined> {
    return this.#call<Node>(path, [NO_NODE], (done) =>
      this.#client.getData(path, (error, data, stat) =>
        done(error, { text: data?.toString() ?? '', stat }),
      ),
    );
  }

  /** The nodes, in the order of their paths. */
  async getAll(paths: string[]): Promise<(Node | undefined)[]> {
    const nodes: (Node | undefined)[] = [];
    for (let first = 0; first < paths.length; first += BATCH_SIZE) {
      this.#manager.socket.cork();
      const batch = paths.slice(first, first + BATCH_SIZE).map((path) => this.get(path));
      this.#manager.socket.uncork();
      nodes.push(...(await Promise.all(batch)));
    }
    return nodes;
  }

  /** Undefined if there is no such node. */
  children(path: string): Promise<string[] | undefined> {
    return this.#call(path, [NO_NODE], (done) => this.#client.getChildren(path, done));
  }

  /** Undefined if there is no such node. */
  acl(path: string): Promise<zookeeper.ACL[] | undefined> {
    return this.#call(path, [NO_NODE], (done) => this.#client.getACL(path, done));
  }

  /** False if the node exists, or its parent does not. */
  async create(path: string, text: string, acl: zookeeper.ACL[]): Promise<boolean> {
    const created = await this.#call(path, [NODE_EXISTS, NO_NODE], (done) =>
      this.#client.create(path, Buffer.from(text), acl, done),
    );
    return created !== undefined;
  }

  /** Undefined if the node has another version, or is gone. */
  set(path: string, text: string, version: number): Promise<zookeeper.Stat | undefined> {
    return this.#call(path, [BAD_VERSION, NO_NODE], (done) =>
      this.#client.setData(path, Buffer.from(text), version, done),
    );
  }

  close(): void {
    const { socket } = this.#manager;
    const isConnected = this.#client.getState() === zookeeper.State.SYNC_CONNECTED;
    this.#fail(new Error('the connection was closed'));
    if (!isConnected) return void socket?.destroy();
    // The server ends the session and hangs up, unless it is silent.
    this.#client.close();
    setTimeout(() => socket.destroy(), 500).unref();
  }

  async #connect(): Promise<void> {
    const manager = this.#manager;
    const receive = manager.onSocketData.bind(manager);
    // On an error code that it does not know, the client throws where no caller can catch it.
    manager.onSocketData = (data) => {
      try {
        receive(data);
      } catch (error) {
        manager.socket.destroy(error as Error);
      }
    };
    this.#client.on('authenticationFailed', () => this.#fail(loginRefused()));
    this.#client.connect();
    manager.connect = () => {};
    // The client opens its socket in the next tick.
    await new Promise((resolve) => process.nextTick(resolve));
    // Callers have their own time limit.
    clearTimeout(manager.connectTimeoutHandler);
    if (this.#failure) manager.socket.destroy();
    manager.socket.on('error', (error) => this.#fail(error));
    manager.socket.prependListener('close', () => this.#fail(new Error('the server hung up')));
    // A request made before this event would be sent ahead of the login.
    await this.#wait<void>((resolve) => this.#client.once('connected', resolve));
  }

  /** The callback's result, or undefined if the server answers with one of the `expected` codes. */
  #call<Result>(
    path: string,
    expected: number[],
    send: (done: Done<Result>) => void,
  ): Promise<Result | undefined> {
    // Each call has its own time limit. Otherwise a silent member could use up the long limit for
    // reading a whole namespace.
    const giveUp = (): void => this.#fail(new Error(`no answer within ${REQUEST_TIMEOUT_MS} ms`));
    const timer = setTimeout(giveUp, REQUEST_TIMEOUT_MS);
    return this.#wait<Result | undefined>((resolve, reject) =>
      send((error, result) => {
        const code = (error as zookeeper.Exception | null)?.code;
        if (code === undefined) resolve(result);
        else if (expected.includes(code)) resolve(undefined);
        else reject(code === NO_AUTH ? notAllowed(path) : (error as Error));
      }),
    ).finally(() => clearTimeout(timer));
  }

  /** A promise that fails when the connection does. The client would wait for a reconnection. */
  #wait<T>(
    start: (resolve: (value: T) => void, reject: (error: Error) => void) => void,
  ): Promise<T> {
    if (this.#failure) return Promise.reject(this.#failure);
    let abandon: (error: Error) => void;
    return new Promise<T>((resolve, reject) => {
      this.#waiting.add((abandon = reject));
      start(resolve, reject);
    }).finally(() => this.#waiting.delete(abandon));
  }

  #fail(error: Error): void {
    this.#failure ??= error;
    for (const abandon of this.#waiting) abandon(this.#failure);
  }
}

function loginRefused(): SnowflakeError {
  return new SnowflakeError(
    'STORE_UNAVAILABLE',
    'ZooKeeper refused the login. Check the scheme and credentials in the option "auth".',
  );
}

function notAllowed(path: string): SnowflakeError {
  return new SnowflakeError(
    'STORE_NOT_SET_UP',
    `ZooKeeper does not let this login use or create ${path} (NO_AUTH). Check the option "auth", ` +
      "or have an administrator give the login the permissions cdrwa on the namespace's node and " +
      'all below it, after creating that node if it is missing.',
  );
}
