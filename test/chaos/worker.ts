// One process under test: it issues IDs as long as it lives, and appends every one to a file.
import { openSync, writeSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { createGenerator, SnowflakeError, type SnowflakeOptions } from 'nestjs-snowflake-id/core';
import { openStore, type StoreAddress } from '../support/stores.js';

export interface WorkerSetup {
  address: StoreAddress;
  options: SnowflakeOptions;
  file: string;
}

const { address, options, file } = JSON.parse(process.argv[2]) as WorkerSetup;
const log = openSync(file, 'a');
const store = await openStore(address);
process.on('disconnect', () => process.exit());
process.channel?.unref();

function tolerate(error: unknown): undefined {
  if (!(error instanceof SnowflakeError && error.unavailable)) throw error;
}

let started;
while (!(started = await createGenerator({ ...options, store }).catch(tolerate))) await sleep(100);
const ids = started;
ids.on('*', ({ name }) => process.send?.(name));
process.once('SIGTERM', () => void ids.close());

const takes = [() => [ids.nextId()], () => [BigInt(ids.nextString())], () => ids.nextIds(400)];
while (ids.status().state !== 'closed') {
  try {
    for (const take of takes) writeSync(log, BigInt64Array.from(take()));
  } catch (error) {
    tolerate(error);
  }
  await sleep(1);
}
