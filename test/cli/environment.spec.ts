import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it } from '@jest/globals';
import { describeWith } from '../support/describe-with.js';
import { startPostgres } from '../support/postgres.js';
import { objectsOf, run } from './run.js';

const json = async (args: string[], env: Record<string, string>) =>
  objectsOf((await run([...args, '--json'], { env })).stdout);

it.each<[string[], Record<string, string>]>([
  [[], { SNOWFLAKE_LAYOUT: 'discord' }],
  [[], { SNOWFLAKE_EPOCH: '1420070400000', SNOWFLAKE_DATACENTER_ID: '1' }],
  [['--layout', 'discord'], { SNOWFLAKE_LAYOUT: 'sonyflake', SNOWFLAKE_EPOCH: '2020-01-01' }],
])('decodes with the flags %j over the variables %j', async (flags, env) => {
  expect(await json(['decode', '175928847299117063', ...flags], env)).toMatchObject([
    { timestamp: 1462015105796, datacenterId: 1, workerId: 0, sequence: 7 },
  ]);
});

it("uses the app's state folder", async () => {
  const env = { SNOWFLAKE_STATE_DIR: mkdtempSync(join(tmpdir(), 'snowflake-state-')) };
  await json(['generate', '--worker-id', '3'], env);
  const listed = await json(['workers', '--state-dir', env.SNOWFLAKE_STATE_DIR], {});
  expect(listed).toMatchObject([{ workerId: 3 }]);
  expect(await json(['workers'], env)).toEqual(listed);
  rmSync(env.SNOWFLAKE_STATE_DIR, { recursive: true });
});

describeWith('postgresql')("in the app's environment", () => {
  it("leases from the app's pool, but not the app's own worker ID", async () => {
    const server = await startPostgres();
    const env = {
      DATABASE_URL: server.url,
      SNOWFLAKE_NAMESPACE: 'shop',
      SNOWFLAKE_WORKER_ID_RANGE: '5-5',
      SNOWFLAKE_WORKER_ID: '9',
    };
    try {
      expect(await json(['generate'], env)).toMatchObject([{ workerId: 5 }]);
      expect(await json(['workers'], env)).toMatchObject([{ workerId: 5 }]);
      expect(await json(['workers', '--namespace', 'default'], env)).toEqual([]);
    } finally {
      await server.stop();
    }
  });
});
