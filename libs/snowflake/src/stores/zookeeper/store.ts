import zookeeper from 'node-zookeeper-client';
import { SnowflakeError } from '../../id/error.js';
import { LAYOUT_KEY } from '../../lease/records.js';
import type { LeaseStore, StoreWrite } from '../../lease/store.js';
import { AnyMember, CLUSTER_CONNECT_TIMEOUT_MS, type Member } from '../any-member.js';
import { checkHosts, splitHosts } from '../check-hosts.js';
import { entriesOf } from '../entries.js';
import { type Server, ZookeeperSession } from './session.js';

export interface ZookeeperStoreOptions {
  /** `host:port,host:port`, with an optional `/chroot`. */
  connectionString: string;
  /** A login. New nodes are then closed to other logins. For `digest`, give `user:password`. */
  auth?: { scheme: string; credentials: string };
  sessionTimeout?: number;
}

const DEFAULT_PORT = 2181;
const { ACL, Id, Permission } = zookeeper;
const ANYONE = new Id('world', 'anyone');
const CREATOR = new Id('auth', '');

const rootIn = (chroot: string): string => `${chroot}/snowflake-id`;

/**
 * A store that keeps leases under `/snowflake-id`. Takes the options of a `node-zookeeper-client`
 * client.
 */
export function zookeeperStore(options: ZookeeperStoreOptions): LeaseStore {
  const { connectionString, ...sessionOptions } = options;
  const { servers, chroot } = parseConnectionString(connectionString);
  const connect = (server: Server): Member =>
    recordsIn(new ZookeeperSession(server, sessionOptions), chroot, Boolean(options.auth));
  return {
    name: 'ZooKeeper',
    connectTimeoutMs: CLUSTER_CONNECT_TIMEOUT_MS,
    // Each record is a request of its own, and a namespace can hold tens of thousands.
    readAllTimeoutMs: 15_000,
    connect: () => new AnyMember(servers, connect),
    howToReset: (namespace) => `run deleteall ${rootIn(chroot)}/${namespace} in zkCli`,
  };
}

function parseConnectionString(text: string | undefined): { servers: Server[]; chroot: string } {
  const [list, ...folders] = (text ?? '').trim().replace(/\/$/, '').split('/');
  // Refuse a URL such as "zookeeper://host". What follows its slash is not a chroot, and may hold a
  // password.
  const hosts = folders.some((name) => /^\.{0,2}$/.test(name)) ? [] : splitHosts(list);
  checkHosts('connectionString', hosts);
  const servers = hosts.map((host): Server => {
    const { hostname, port } = new URL(`tcp://${host}`);
    return { host: hostname.replace(/^\[(.*)]$/, '$1'), port: Number(port || DEFAULT_PORT) };
  });
  return { servers, chroot: folders.map((name) => `/${name}`).join('') };
}

// The nodes are persistent. A record must outlive its holder, or the time that it reserved would be
// forgotten.
function recordsIn(session: ZookeeperSession, chroot: string, hasLogin: boolean): Member {
  const root = rootIn(chroot);
  const owner = new ACL(Permission.ALL, hasLogin ? CREATOR : ANYONE);

  /**
   * The mark is the leader's epoch and the creation of the `layout` node. A restored ensemble
   * elects a leader, which starts a new epoch. If the nodes are deleted, `layout` is created again.
   */
  async function markOf(folder: string): Promise<string> {
    const layout = await session.get(`${folder}/${LAYOUT_KEY}`);
    const created = layout ? [layout.stat.czxid, layout.stat.ctime] : [];
    return [session.epoch, ...created.map((long) => long.readBigInt64BE())].join('/');
  }

  /**
   * Creates only the missing nodes. Under a read-only parent, the server refuses an attempt even if
   * the node exists.
   */
  async function makeFolder(folder: string): Promise<void> {
    if (await session.create(folder, '', [owner])) return;
    if (await session.acl(folder)) return;
    // Services with other logins must be able to add their own namespaces.
    await session.create(root, '', [owner, new ACL(Permission.CREATE | Permission.READ, ANYONE)]);
    await session.create(folder, '', [owner]);
  }

  async function create(folder: string, { key, value }: StoreWrite): Promise<boolean> {
    const folderAcl = await session.acl(folder);
    if (!folderAcl) await makeFolder(folder);
    // A node does not inherit its folder's ACL, so copy the logins that share the namespace. Skip
    // those whose digest reads "x": the server hides digests from a login that may not administer
    // the folder.
    const others = (folderAcl ?? []).filter(
      ({ id }) => id.scheme !== 'world' && !id.id.endsWith(':x'),
    );
    return session.create(`${folder}/${key}`, value, [owner, ...others]);
  }

  async function replace(folder: string, { key, version, value }: StoreWrite): Promise<boolean> {
    const path = `${folder}/${key}`;
    const node = await session.get(path);
    if (!node || node.text !== version) return false;
    const written = await session.set(path, value, node.stat.version);
    return written?.czxid.equals(node.stat.czxid) ?? false;
  }

  return {
    async ready() {
      if (await session.open(chroot)) return;
      throw new SnowflakeError(
        'STORE_NOT_SET_UP',
        `The chroot ${chroot} does not exist in ZooKeeper. Create it, or correct connectionString.`,
      );
    },
    async read(namespace, keys) {
      const folder = `${root}/${namespace}`;
      const mark = await markOf(folder);
      const names = keys ?? (await session.children(folder)) ?? [];
      const nodes = await session.getAll(names.map((name) => `${folder}/${name}`));
      const entries = entriesOf(
        nodes.flatMap((node, at) => (node ? [[names[at], node.text]] : [])),
      );
      return { entries, mark };
    },
    async compareAndSet(write) {
      const folder = `${root}/${write.namespace}`;
      const markHolds = async (): Promise<boolean> =>
        write.mark === undefined || write.mark === (await markOf(folder));
      // No write can be made to depend on the mark, so it is checked before and after.
      if (!(await markHolds())) return false;
      const written = await (write.version === undefined ? create : replace)(folder, write);
      return written && (write.key === LAYOUT_KEY || markHolds());
    },
    close: async () => session.close(),
  };
}
