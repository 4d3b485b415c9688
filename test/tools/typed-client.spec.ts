// Builds an app with the Nest CLI's Swagger plugin, and calls it through a generated client.
import { execFile } from 'node:child_process';
import { cpSync, rmSync } from 'node:fs';
import { resolve } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { freePort, launch, stopProcess } from '../support/processes.js';

const cwd = resolve('build/typed-client');
const node = (...args: string[]) => promisify(execFile)(process.execPath, args, { cwd });
const run = (tool: string, args: string) =>
  node(resolve('node_modules/.bin', tool), ...args.split(' '));
let server: Awaited<ReturnType<typeof launch>>;
let url: string;

beforeAll(async () => {
  rmSync(cwd, { recursive: true, force: true });
  cpSync('test/tools/typed-client', cwd, { recursive: true });
  await run('nest', 'build');
  const port = await freePort();
  url = `http://127.0.0.1:${port}`;
  server = await launch(process.execPath, ['out/main.js', `${port}`], { cwd }, () => fetch(url));
});
afterAll(() => stopProcess(server));

async function compileClientOf(document: string) {
  await run('openapi-typescript', `${url}/${document} --output api.ts`);
  await run(
    'tsc',
    'client.ts --ignoreConfig --strict --skipLibCheck --module nodenext --types node',
  );
}

it('has types that match the wire, with withStringIds', async () => {
  await compileClientOf('api-json');
  expect((await node('client.js', url)).stdout).toContain('The replies match their types.');
});

it('takes IDs for numbers without it', async () => {
  await expect(compileClientOf('uncorrected-json')).rejects.toMatchObject({
    stdout: expect.stringContaining("Type 'string' is not assignable to type 'number'"),
  });
});
