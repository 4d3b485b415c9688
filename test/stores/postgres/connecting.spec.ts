import { once } from 'node:events';
import { type AddressInfo, connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import * as neon from '@neondatabase/serverless';
import { postgresStore } from 'nestjs-snowflake-id/postgres';
import { DataSource } from 'typeorm';
import { createWebSocketStream, WebSocket, WebSocketServer } from 'ws';
import { storeOf } from '../../../libs/snowflake/src/typeorm/start-up/store-of.js';
import { describeWith } from '../../support/describe-with.js';
import { type PostgresServer, query, startPostgres } from '../../support/postgres.js';
import { eventually } from '../../support/processes.js';
import { startProxy } from '../../support/proxy.js';
import { useGenerators } from '../../support/generators.js';

describeWith('postgresql')('connecting to Postgres', () => {
  let server: PostgresServer;
  const start = useGenerators();
  beforeAll(async () => void (server = await startPostgres()));
  afterAll(() => server.stop());

  async function slowServer(connectMs: number) {
    const proxy = await startProxy(server.port);
    proxy.delayConnects(connectMs);
    return { proxy, url: `postgres://postgres@127.0.0.1:${proxy.port}/postgres` };
  }

  it('waits for a connection that takes longer than a request may, also the next time', async () => {
    const { proxy, url } = await slowServer(3500);
    const ids = await start({
      store: storeOf(new DataSource({ type: 'postgres', url })),
      leaseMs: 1000,
    });
    proxy.set('drop');
    await eventually(() => expect(ids.status().state).toBe('unavailable'));
    proxy.set('pass');
    await eventually(() => expect(ids.status().state).toBe('ready'));
    await ids.close();
    await proxy.stop();
  });

  it("takes the DataSource's own limit", () => {
    const limitOf = (options: object) =>
      storeOf(new DataSource({ type: 'postgres', url: server.url, ...options })).connectTimeoutMs;
    const given = [
      {},
      { connectTimeoutMS: 90_000 },
      { extra: { connectionTimeoutMillis: 45_000 } },
    ];
    expect(given.map(limitOf)).toEqual([30_000, 90_000, 45_000]);
  });

  it('starts on a server that refuses connections for 8 s', async () => {
    const { proxy, url } = await slowServer(0);
    proxy.set('drop');
    const [ids] = await Promise.all([
      start({ store: postgresStore({ connectionString: url }) }),
      sleep(8000).then(() => proxy.set('pass')),
    ]);
    expect(ids.status().state).toBe('ready');
    await ids.close();
    await proxy.stop();
  });

  it('reconnects with no alarm after the server has ended an idle connection', async () => {
    const store = postgresStore({ connectionString: server.url, application_name: 'ended' });
    const ids = await start({ store, leaseMs: 12_000 });
    const ours = `FROM pg_stat_activity WHERE application_name = 'ended'`;
    const [{ pid }] = await query(server.url, `SELECT pid, pg_terminate_backend(pid) ${ours}`);
    const others = `SELECT ${ours} AND pid <> ${pid}`;
    await eventually(async () => expect(await query(server.url, others)).toHaveLength(1));
    expect(ids.events).toEqual([]);
  });

  it("runs a pool's onConnect hook first", async () => {
    const connectionString = await server.createDatabase();
    await query(connectionString, 'CREATE ROLE hooked SUPERUSER');
    const onConnect = (client: any) => client.query('SET ROLE hooked');
    await start({ store: postgresStore({ connectionString, onConnect }) });
    const owner = `SELECT tableowner FROM pg_tables WHERE tablename = 'leases'`;
    expect(await query(connectionString, owner)).toEqual([{ tableowner: 'hooked' }]);
  });

  it("works on Neon's driver, over a WebSocket", async () => {
    const gateway = new WebSocketServer({ host: '127.0.0.1', port: 0 });
    await once(gateway, 'listening');
    gateway.on('connection', (socket) => {
      const [near, far] = [createWebSocketStream(socket), connect(server.port, '127.0.0.1')];
      near
        .on('error', () => {})
        .pipe(far.on('error', () => {}))
        .pipe(near);
    });
    Object.assign(neon.neonConfig, {
      webSocketConstructor: WebSocket,
      wsProxy: () => `127.0.0.1:${(gateway.address() as AddressInfo).port}`,
      useSecureWebSocket: false,
      pipelineConnect: false,
    });
    const dataSource = new DataSource({ type: 'postgres', url: server.url, driver: neon });
    const ids = await start({ store: storeOf(dataSource) });
    await ids.close();
    expect(ids.events).toEqual(['leaseReleased']);
    await eventually(() => expect(gateway.clients.size).toBe(0));
    gateway.close();
  });
});
