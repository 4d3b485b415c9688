import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { Agent, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { stopProcess } from '../support/processes.js';

export const built = (file: string) =>
  fileURLToPath(new URL(`../../build/apps/demo-orders/src/${file}`, import.meta.url));

export const ITEM = { sku: 'A-1', quantity: 2, unitPriceCents: 950 };
export const ORDER = { customer: 'Ada', items: [ITEM] };

export type Demo = Awaited<ReturnType<typeof startDemo>>;
type Environment = Record<string, string>;

const running = new Set<ReturnType<typeof spawn>>();

/** For `afterAll`: ends every copy that a test left running. */
export async function killDemos() {
  await Promise.all([...running].map((child) => stopProcess(child)));
}

/** Runs the built demo with these variables only, so that none of the developer's own reach it. */
export function spawnDemo(env: Environment, maxFileBytes?: number, main = built('main.js')) {
  const limit = maxFileBytes
    ? ['/bin/sh', '-c', `ulimit -f ${maxFileBytes / 512}; exec "$@"`, 'sh']
    : [];
  const [command, ...args] = [...limit, process.execPath, main];
  const child = spawn(command, args, { env: { PORT: '0', NO_COLOR: '1', ...env } });
  running.add(child);
  let output = '';
  const listening = new Promise<string>((resolve) => {
    const collect = (chunk: Buffer) => {
      output += chunk;
      const url = /curl (\S+)\/orders .*\n/.exec(output)?.[1];
      if (url) resolve(url);
    };
    child.stdout.on('data', collect);
    child.stderr.on('data', collect);
  });
  const ended = once(child, 'close').then(([status]) => ({ status, output }));
  return { child, listening, ended, output: () => output };
}

export async function startDemo(env: Environment, maxFileBytes?: number, main?: string) {
  const { child, listening, ended, output } = spawnDemo(env, maxFileBytes, main);
  const failed = ended.then(() => Promise.reject(new Error(`The demo ended:\n${output()}`)));
  const url = await Promise.race([listening, failed]);
  const agent = new Agent({ keepAlive: true, maxSockets: 250 });

  async function send(method: string, path: string, body?: string, type = 'application/json') {
    const outgoing = request(`${url}${path}`, { method, agent, headers: { 'Content-Type': type } });
    const [response] = await once(outgoing.end(body), 'response');
    return { status: response.statusCode as number, body: JSON.parse(await text(response)) };
  }

  return {
    url,
    child,
    ended,
    output,
    send,
    get: (path: string) => send('GET', path),
    order: (body: unknown = ORDER) => send('POST', '/orders', JSON.stringify(body)),
    stop(signal: NodeJS.Signals) {
      child.kill(signal);
      return ended;
    },
  };
}
