// Node's versions pad a socket's name differently.
import { execFileSync, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { describe, expect, it } from '@jest/globals';
import { announce, isAlive } from '../../../libs/snowflake/src/stores/local/liveness.js';
import { stopProcess } from '../../support/processes.js';
import { releasedLibrary } from '../../support/released.js';

// Set SECOND_NODE to the path of a Node that pads the other way, to cross the two.
const NODES = [process.execPath, ...(process.env.SECOND_NODE ? [process.env.SECOND_NODE] : [])];
const moduleOf = (release: string) =>
  release === 'last'
    ? `${releasedLibrary()}/stores/local/liveness.js`
    : `${process.cwd()}/dist/esm/stores/local/liveness.js`;
const sides = NODES.flatMap((node) => ['last', 'this'].map((release) => ({ node, release })));
const pairs = sides
  .flatMap((holder) => sides.map((newcomer) => ({ holder, newcomer })))
  .filter(({ holder, newcomer }) => holder.release === 'this' || newcomer.release === 'this');

(process.platform === 'linux' ? describe : describe.skip)('a sign of life', () => {
  it('fills all 108 bytes of a socket name, so that no version of Node pads it', async () => {
    const { name, retract } = await announce(randomUUID());
    const listed = readFileSync('/proc/net/unix', 'latin1')
      .split(/\s/)
      .find((it) => it.includes(name));
    expect(listed).toMatch(/^@[^@]{107}$/);
    expect(await isAlive(name)).toBe(true);
    retract();
    expect(await isAlive(name)).toBe(false);
  });

  it.each(pairs)('of $holder is seen by $newcomer until it dies', async ({ holder, newcomer }) => {
    const hold = `
      const token = crypto.randomUUID();
      import(process.argv[1]).then((it) => it.announce(token)).then(({ name }) => {
        console.log(name);
        setInterval(() => {}, 1000);
      });`;
    const child = spawn(holder.node, ['-e', hold, moduleOf(holder.release)]);
    const name = String(await once(child.stdout, 'data')).trim();
    const look =
      'import(process.argv[1]).then((it) => it.isAlive(process.argv[2])).then(console.log)';
    const seen = () =>
      JSON.parse(
        String(execFileSync(newcomer.node, ['-e', look, moduleOf(newcomer.release), name])),
      );
    const whileAlive = seen();
    await stopProcess(child);
    expect([whileAlive, seen()]).toEqual([true, false]);
  });
});
