import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { afterEach } from '@jest/globals';
import { stopProcess } from '../support/processes.js';

const running: ReturnType<typeof spawn>[] = [];
afterEach(() => Promise.all(running.splice(0).map((it) => stopProcess(it))));

const PRELUDE = `
  import { createGenerator, localStore } from 'nestjs-snowflake-id/core';
  import { openStore } from './build/test/support/stores.js';
  const input = JSON.parse(process.argv[1]);
  const say = (value) => console.log(JSON.stringify(value));
  const stayAlive = () => setInterval(() => {}, 1000);`;

/** Runs code on the built package in its own process. `next()` gives what it passes to `say`. */
export function script(code: string, input: object, env = process.env) {
  const args = [
    '--no-warnings',
    '--input-type=module',
    '-e',
    PRELUDE + code,
    JSON.stringify(input),
  ];
  const child = spawn(process.execPath, args, { env, stdio: ['pipe', 'pipe', 'inherit'] });
  running.push(child);
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  return {
    child,
    next: async () => JSON.parse((await lines.next()).value),
    exitCode: once(child, 'exit').then(([code]) => code),
  };
}
