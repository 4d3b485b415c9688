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

const ROUNDS_BETWEEN_RESTS = 1000;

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

const record = (taken: bigint[]) => writeSync(log, BigInt64Array.from(taken));
const takes = [() => [ids.nextId()], () => [BigInt(ids.nextString())], () => ids.nextIds(400)];
for (let round = 1; ids.status().state !== 'closed'; round++) {
  try {
    if (options.lazy && round % ROUNDS_BETWEEN_RESTS === 0) {
      // About as long as it takes to go idle, so that the call comes before, during or after that.
      await sleep(options.leaseMs! * (0.9 + Math.random()));
      record(await ids.nextIdsAsync(400));
    }
    for (const take of takes) record(take());
  } catch (error) {
    tolerate(error);
  }
  await sleep(1);
}
