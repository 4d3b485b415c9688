import { createGenerator, type SnowflakeError } from 'nestjs-snowflake-id/core';
import { openStore, startStore } from '../support/stores.js';

/** 1,023 generators lease at once from an empty Postgres, and then one more tries. */
export async function runCrowd() {
  const server = await startStore('postgres');
  try {
    const store = await openStore(server.address);
    const startedAt = performance.now();
    const crowd = await Promise.all(Array.from({ length: 1023 }, () => createGenerator({ store })));
    const seconds = (performance.now() - startedAt) / 1000;
    const workerIds = new Set(crowd.map((ids) => ids.decode(ids.nextId()).workerId)).size;
    // A short lease only shortens its wait.
    const extra = await createGenerator({ store, leaseMs: 1000 }).then(
      () => undefined,
      (error: SnowflakeError) => error,
    );
    await Promise.all(crowd.map((ids) => ids.close()));
    return { seconds, workerIds, extra };
  } finally {
    await server.stop();
  }
}
