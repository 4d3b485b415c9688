import { join } from 'node:path';
import { createGenerator, SnowflakeError } from 'nestjs-snowflake-id/core';

/**
 * Keeps other processes out of a directory, and returns the function that lets them in.
 *
 * PGlite has no lock, and two processes on one directory lose rows. A lock file that goes stale
 * with time would be taken from a process that is only paused. A fixed worker ID in the local
 * store is held for exactly as long as its process lives, so it serves as the lock.
 */
export async function lockDirectory(directory: string): Promise<() => Promise<void>> {
  try {
    const holder = await createGenerator({ workerId: 0, stateDir: join(directory, 'lock') });
    return () => holder.close();
  } catch (error) {
    if (!(error instanceof SnowflakeError) || error.code !== 'WORKER_ID_TAKEN') throw error;
    throw new Error(
      `Another copy is using the embedded database in ${directory}. Stop it, choose another ` +
        'DATA_DIR, or set DATABASE_URL to run several copies on one Postgres server.',
      { cause: error },
    );
  }
}
