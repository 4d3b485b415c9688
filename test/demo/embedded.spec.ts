import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { type Demo, ITEM, killDemos, spawnDemo, startDemo } from './demo.js';

describe('the demo on its embedded database', () => {
  const root = mkdtempSync(join(tmpdir(), 'snowflake-demo-'));
  // Longer than the path of a Unix socket may be.
  const env = { DATA_DIR: join(root, 'my data '.repeat(15).trim()) };
  let demo: Demo;

  beforeAll(async () => {
    // What a first start leaves behind when it is killed.
    mkdirSync(join(env.DATA_DIR, 'postgres.new'), { recursive: true });
    writeFileSync(join(env.DATA_DIR, 'postgres.new', 'PG_VERSION'), '');
    demo = await startDemo(env);
  }, 120_000);

  afterAll(async () => {
    await killDemos();
    rmSync(root, { recursive: true, force: true });
  });

  it('takes concurrent orders on its one connection', async () => {
    const created = await Promise.all(Array.from({ length: 100 }, () => demo.order()));
    const bodies = created.map(({ body }) => body);
    const { orders } = (await demo.get('/orders?limit=1000')).body;
    expect(orders).toEqual(bodies.toSorted((a, b) => a.id.localeCompare(b.id)));
    expect((await demo.get('/health')).status).toBe(200);
  });

  it('refuses a second copy, even while the first is stopped', async () => {
    demo.child.kill('SIGSTOP');
    const second = await spawnDemo(env).ended;
    demo.child.kill('SIGCONT');
    expect(second).toEqual({ status: 1, output: expect.stringMatching(/Another copy.*DATA_DIR/) });
    expect((await demo.order()).status).toBe(201);
  });

  it.each([
    ['SIGKILL', null],
    ['SIGINT', 0],
  ] as const)('keeps its orders across %s', async (signal, status) => {
    const { body } = await demo.order();
    expect((await demo.stop(signal)).status).toBe(status);
    demo = await startDemo(env);
    const later = (await demo.order()).body;
    expect((await demo.get(`/orders/${body.id}`)).body).toEqual(body);
    expect((await demo.get(`/orders?after=${body.id}`)).body.orders).toEqual([later]);
  });

  describe('on a disk that cannot hold a whole segment of the write-ahead log', () => {
    const maxFileBytes = 16 * 1024 * 1024 - 512;

    it('exits with the cause, and keeps the orders that it had taken', async () => {
      await demo.stop('SIGINT');
      demo = await startDemo(env, maxFileBytes);
      const large = { customer: 'Ada', items: Array(1000).fill({ ...ITEM, sku: 'x'.repeat(200) }) };
      let last = (await demo.order()).body;
      const fillTheLog = async () => {
        for (let orders = 0; orders < 100; orders++) last = (await demo.order(large)).body;
      };
      await expect(fillTheLog()).rejects.toMatchObject({ code: 'ECONNRESET' });
      expect(await demo.ended).toEqual({
        status: 1,
        output: expect.stringMatching(/has stopped: could not write .*File too large.*free space/),
      });
      demo = await startDemo(env);
      expect((await demo.get(`/orders/${last.id}`)).body).toEqual(last);
      expect((await demo.order(large)).status).toBe(201);
    }, 120_000);

    it('says so at its first start', async () => {
      expect(await spawnDemo({ DATA_DIR: join(root, 'new') }, 65_536).ended).toEqual({
        status: 1,
        output: expect.stringMatching(/Cannot create the embedded database.*free space/),
      });
    }, 120_000);
  });
});
