import type { ICompare, IKeyValue, IOptions, IResponseHeader } from 'etcd3';
import { invalidOption } from '../../id/error.js';
import { LAYOUT_KEY } from '../../lease/records.js';
import type { LeaseStore } from '../../lease/store.js';
import { AnyMember, CLUSTER_CONNECT_TIMEOUT_MS, type Member } from '../any-member.js';
import { checkHosts, splitHosts } from '../check-hosts.js';
import { entriesOf } from '../entries.js';
import { EtcdSession } from './session.js';

const prefixOf = (namespace: string): string => `snowflake-id/${namespace}/`;
const keyOf = (namespace: string, key: string): Buffer => Buffer.from(prefixOf(namespace) + key);

/** A store that keeps leases under the prefix `snowflake-id/`. Takes `etcd3`'s client options. */
export function etcdStore(options: IOptions): LeaseStore {
  const hosts = [options.hosts].flat().flatMap(splitHosts);
  checkHosts(
    'hosts',
    hosts.map((host) => host.replace(/^https?:\/\//, '')),
  );
  const secure = hosts.filter((host) => host.startsWith('https:'));
  if (!options.credentials && secure.length > 0 && secure.length < hosts.length) {
    throw invalidOption('hosts must all start with https://, or none.');
  }
  return {
    name: 'etcd',
    connectTimeoutMs: CLUSTER_CONNECT_TIMEOUT_MS,
    connect: () => new AnyMember(hosts, (host) => recordsIn(new EtcdSession(host, options))),
    howToReset: (namespace) => `run etcdctl del --prefix ${prefixOf(namespace)}`,
  };
}

/**
 * The mark has three parts:
 * - The cluster's ID, which changes in a restore with a new token.
 * - The Raft term. A restore resets it, which is a change only if there has been an election.
 * - The revision that created `layout`, which changes when the keys are deleted and written again.
 */
function markOf({ cluster_id, raft_term }: IResponseHeader, layoutCreatedAt: string): string {
  return `${cluster_id}/${raft_term}/${layoutCreatedAt}`;
}

// The keys have no etcd lease. A record must outlive its holder, or the time that it reserved would
// be forgotten.
function recordsIn(session: EtcdSession): Member {
  return {
    ready: () => session.open(),
    async read(namespace, keys) {
      const prefix = prefixOf(namespace);
      // "0" is the character after "/", so this range holds every key with the prefix.
      const wanted = keys?.map((key) => ({ key: keyOf(namespace, key) })) ?? [
        { key: Buffer.from(prefix), range_end: Buffer.from(prefix.replace(/\/$/, '0')) },
      ];
      const ranges = [{ key: keyOf(namespace, LAYOUT_KEY) }, ...wanted];
      const { header, responses } = await session.transact({
        success: ranges.map((range) => ({ request_range: range })),
      });
      const [layout, ...found] = responses.map((it): IKeyValue[] => it.response_range.kvs);
      const nameOf = (key: Buffer): string => key.toString().slice(prefix.length);
      const entries = entriesOf(found.flat().map((it) => [nameOf(it.key), it.value.toString()]));
      return { entries, mark: markOf(header, layout[0]?.create_revision ?? '0') };
    },
    async compareAndSet({ namespace, key, version, mark, value }) {
      const path = keyOf(namespace, key);
      const layoutCreatedAt = mark?.split('/').at(-1);
      const compare = [version === undefined ? createdAt(path, '0') : holds(path, version)];
      if (layoutCreatedAt) compare.push(createdAt(keyOf(namespace, LAYOUT_KEY), layoutCreatedAt));
      const { succeeded, header } = await session.transact({
        compare,
        success: [{ request_put: { key: path, value: Buffer.from(value) } }],
      });
      // A transaction cannot compare the cluster's ID or term, so those are checked afterwards.
      return succeeded && (!layoutCreatedAt || markOf(header, layoutCreatedAt) === mark);
    },
    close: async () => session.close(),
  };
}

/** An absent key counts as created at revision 0. */
function createdAt(key: Buffer, revision: string): ICompare {
  return { key, target: 'Create', result: 'Equal', create_revision: revision };
}

function holds(key: Buffer, value: string): ICompare {
  return { key, target: 'Value', result: 'Equal', value: Buffer.from(value) };
}
