import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, it } from '@jest/globals';
import * as core from 'nestjs-snowflake-id/core';
import * as id from 'nestjs-snowflake-id/id';
import { describeWith } from '../support/describe-with.js';
import { locate } from '../support/programs.js';

const ID = '9007199254740993';
const ENCODED = {
  decimal: ID,
  base2: `1${'0'.repeat(52)}1`,
  hex: '20000000000001',
  base32: 'eyyyyyyyyyb',
  base36: '2gosa7pa2gx',
  base58: '2dknRmrjUH',
  base62: '00fFgnDxSe9',
  base64: 'OTAwNzE5OTI1NDc0MDk5Mw==',
  bytes: '0,32,0,0,0,0,0,1',
};

const FLAGS = [
  '--headless',
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  // Chromium does not start as root without it.
  ...(process.getuid?.() === 0 ? ['--no-sandbox'] : []),
];

/** Serves the page and the built `id` files only, with no bundler to stand in for Node. */
const server = createServer((request, response) => {
  const isScript = /^\/dist\/esm\/id(\/[\w-]+)?\.js$/.test(request.url!);
  response.setHeader('Content-Type', isScript ? 'text/javascript' : 'text/html');
  const file = isScript ? `../..${request.url}` : 'page.html';
  response.end(readFileSync(new URL(file, import.meta.url)));
});

async function outputOfPage(query: string) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/?${query}`;
  const profile = mkdtempSync(join(tmpdir(), 'snowflake-chromium-'));
  try {
    const args = [...FLAGS, `--user-data-dir=${profile}`, '--dump-dom', url];
    const { stdout } = await promisify(execFile)(locate('chromium'), args, { timeout: 50_000 });
    return /<output>(.*)<\/output>/.exec(stdout)![1];
  } finally {
    server.close();
    rmSync(profile, { recursive: true, force: true, maxRetries: 5 });
  }
}

describeWith('chromium')('in Chromium', () => {
  it('decodes, validates and encodes', async () => {
    const encodings = Object.keys(ENCODED);
    const output = await outputOfPage(encodings.map((name) => `encoding=${name}`).join('&'));
    expect(JSON.parse(output)).toEqual({
      decoded: { timestamp: 1462015105796, datacenterId: 1, workerId: 0, sequence: 7 },
      own: String(2 ** 22),
      valid: [true, true, false, false, false, false],
      encoded: Object.values(ENCODED),
      parsed: encodings.map(() => ID),
      refused: ['INVALID_ID', 'INVALID_ID'],
    });
  });
});

it('has each of its names in /core too, where bytes are a Buffer', () => {
  expect({ ...core }).toMatchObject({ ...id, encode: expect.any(Function) });
  expect(core.encode(ID, 'bytes').toString('hex')).toBe('0020000000000001');
  expect(core.encode(ID, 'base58')).toBe(ENCODED.base58);
});
