import { readEnvironment } from '../generator/environment.js';
import type { SnowflakeOptions } from '../generator/options.js';

/**
 * Merges the flags with the app's `SNOWFLAKE_*` variables, so that the command reads IDs as the app
 * does and leases from the same pool. SNOWFLAKE_WORKER_ID is ignored: the app holds that worker ID.
 */
export function appOptions(flags: Omit<SnowflakeOptions, 'store'>): SnowflakeOptions {
  const app = readEnvironment(process.env);
  // A `--layout` may be another system's, so the app's epoch and datacenter do not apply to it.
  const { epoch, datacenterId } = flags.layout ? flags : app;
  return {
    layout: flags.layout ?? app.layout,
    epoch: flags.epoch ?? epoch,
    datacenterId: flags.datacenterId ?? datacenterId,
    namespace: flags.namespace ?? app.namespace,
    stateDir: flags.stateDir ?? app.stateDir,
    workerId: flags.workerId,
    workerIdRange: flags.workerId === undefined ? app.workerIdRange : undefined,
  };
}
