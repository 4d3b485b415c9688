import { Etcd3, type IOptions } from 'etcd3';
import { REQUEST_TIMEOUT_MS } from '../lease/store-client.js';
import type { Entry, LeaseStore, StoreConnection } from '../lease/store.js';
import { checkHosts } from './check-hosts.js';

const prefixOf = (namespace: string): string => `snowflake-id/${namespace}/`;

/** Leases under the prefix `snowflake-id/`. Takes the options of an `etcd3` client. */
export function etcdStore(options: IOptions): LeaseStore {
  // etcdctl and its variables take several hosts as one text with commas.
  const hosts = [options.hosts].flat().flatMap((text) => text?.split(/\s*,\s*/));
  checkHosts('hosts', hosts);
  const clientOptions: IOptions = {
    defaultCallOptions: () => ({ deadline: Date.now() + REQUEST_TIMEOUT_MS }),
    ...options,
    hosts,
    // gRPC would otherwise hand a hung connection on to the next client.
    grpcOptions: { 'grpc.use_local_subchannel_pool': 1, ...options.grpcOptions },
  };
  return {
    name: 'etcd',
    connect: () => connectTo(new Etcd3(clientOptions)),
    howToReset: (namespace) => `run etcdctl del --prefix ${prefixOf(namespace)}`,
  };
}

// The keys have no etcd lease: a record must outlive its holder, or its time is lost with it.
function connectTo(client: Etcd3): StoreConnection {
  return {
    async read(namespace, keys) {
      const prefix = prefixOf(namespace);
      const ranges = keys?.map((key) => client.get(prefix + key)) ?? [
        client.getAll().prefix(prefix),
      ];
      const replies = await Promise.all(ranges.map((range) => range.exec()));
      const entries = new Map<string, Entry>();
      for (const found of replies.flatMap(({ kvs }) => kvs)) {
        const entry = { value: found.value.toString(), version: found.mod_revision };
        entries.set(found.key.toString().slice(prefix.length), entry);
      }
      return { entries };
    },
    async compareAndSet({ namespace, key, version, value }) {
      const path = prefixOf(namespace) + key;
      // A revision never repeats, and that of an absent key is 0.
      const transaction = client.if(path, 'Mod', '==', version ?? 0);
      // oxlint-disable-next-line typescript/no-floating-promises -- a builder, not a promise
      transaction.then(client.put(path).value(value));
      return (await transaction.commit()).succeeded;
    },
    close: async () => client.close(),
  };
}
