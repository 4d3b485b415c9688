import { afterEach } from '@jest/globals';
import type { ConnectionOptions } from 'mysql2';
import mysql from 'mysql2/promise';
import { mysqlStore } from 'nestjs-snowflake-id/mysql';
import { systemHost } from '../../libs/snowflake/src/lease/host.js';
import { StoreClient } from '../../libs/snowflake/src/lease/store-client.js';

/** Opens connections that are closed after each test. */
export function useMysqlConnections() {
  const closers: (() => unknown)[] = [];
  afterEach(() => Promise.all(closers.splice(0).map((close) => close())));

  return {
    /** The store's own requests, on the namespace `default`, which it sets up. */
    client: async (uri: string, options: ConnectionOptions = {}) => {
      const client = new StoreClient(mysqlStore({ uri, ...options }), systemHost);
      closers.push(() => client.close());
      const read = () => client.read('default');
      const setUp = async () => (await read()).needsSetUp && client.setUp('default');
      const mark = async () => (await read()).mark;
      async function put(key: string, value: string, underMark?: string) {
        const { entries, mark } = await read();
        const version = entries.get(key)?.version;
        const write = { namespace: 'default', key, version, value, mark: underMark ?? mark };
        return client.compareAndSet(write);
      }
      await setUp();
      return { read, setUp, mark, put };
    },
    /** A connection that can hold a lock. */
    session: async (uri: string) => {
      const connection = await mysql.createConnection({ uri, multipleStatements: true });
      connection.on('error', () => {});
      closers.push(() => connection.destroy());
      return connection;
    },
  };
}
