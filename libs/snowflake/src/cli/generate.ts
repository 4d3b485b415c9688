import { once } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { Generator } from '../generator/generator.js';
import { SnowflakeError } from '../id/error.js';
import { appOptions } from './app-options.js';
import { complaint, describeId, type Format, print } from './output.js';
import { remoteStore, type StoreOptions } from './store.js';

export interface GenerateOptions extends StoreOptions {
  count: number;
  workerId?: number;
  json?: boolean;
}

const BATCH_SIZE = 4096;
const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Prints new IDs, and releases the worker ID however that ends. */
export async function generate(options: GenerateOptions): Promise<void> {
  const generator = await generatorFor(options);
  const format = { layout: generator.layout, json: options.json ?? false };
  generator.on('*', ({ level, message }) => {
    if (level !== 'log') process.stderr.write(complaint(message));
  });
  const listening = new AbortController();
  const signals = SIGNALS.map((name) =>
    once(process, name, { signal: listening.signal }).then(() => name),
  );
  let received: NodeJS.Signals | void;
  try {
    received = await Promise.race([...signals, printIds(generator, options.count, format)]);
  } finally {
    // From here a second Ctrl-C ends the process, in case the store hangs.
    listening.abort();
    await generator.close();
  }
  if (received) process.kill(process.pid, received);
}

async function generatorFor(options: GenerateOptions): Promise<Generator> {
  const store = await remoteStore(options);
  if (store === undefined && options.workerId === undefined) {
    throw new SnowflakeError(
      'NO_STORE',
      'generate needs a worker ID. Lease one with --store or DATABASE_URL, or fix one for this host with --worker-id.',
    );
  }
  return new Generator({ ...appOptions(options), store });
}

async function printIds(generator: Generator, count: number, format: Format): Promise<void> {
  await generator.start();
  for (let left = count; left > 0; left -= BATCH_SIZE) {
    const ids = (await generator.nextIdsAsync(Math.min(left, BATCH_SIZE))).map(String);
    await print(format.json ? ids.map((id) => describeId(id, format)) : ids);
    // Writes to a file are synchronous, so yield to let renewals and signal handlers run.
    await setImmediate();
  }
}
