import { expect, it } from '@jest/globals';
import { opaqueId } from 'nestjs-snowflake-id/opaque';
import { run } from './run.js';

const secret = '0123456789abcdef0123456789abcdef';
const env = { SNOWFLAKE_OPAQUE_SECRET: secret };
const ID = '1808480519873105920';
const LINE = `${ID}  2024-07-03T12:38:50.538Z  worker 1  sequence 0\n`;
const [ORDER, USER] = ['ord', 'api_user'].map((prefix) => opaqueId({ prefix, secret }).encode(ID));

it('decodes opaque IDs of any prefix, as people paste them', async () => {
  const pasted = [ORDER, USER, `"${ORDER}",`, ID, `https://shop.example/orders/${ORDER}?page=2`];
  const clean = { code: 0, stdout: LINE.repeat(pasted.length), stderr: '' };
  expect(await run(['decode', ...pasted], { env })).toEqual(clean);
  const input = ['note,id', ...pasted.slice(0, 2).map((id) => `x,${id}`)].join('\n');
  expect((await run(['decode', '--column', 'id'], { env, input })).stdout).toBe(LINE.repeat(2));
});

it.each([
  ['', 'Set SNOWFLAKE_OPAQUE_SECRET'],
  [secret.slice(1), 'Set SNOWFLAKE_OPAQUE_SECRET'],
  [`${secret}0`, 'another secret than SNOWFLAKE_OPAQUE_SECRET'],
])('names the variable if the secret is %p, and goes on', async (value, advice) => {
  const result = await run(['decode', ORDER, ID], { env: { SNOWFLAKE_OPAQUE_SECRET: value } });
  expect(result).toEqual({ code: 1, stdout: LINE, stderr: expect.stringContaining(advice) });
  expect(result.stderr).not.toContain('abcdef');
});
