import { fork } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fakeClock } from '../support/fake-clock.js';
import type { Trial, TrialsSetup } from './loss-trials.js';

const START_LIMIT_MS = 2000;

/** Runs the trials of failover and restore, prints their results, and says whether they passed. */
export async function checkLosses(trials: number, released: boolean) {
  const folder = mkdtempSync(join(tmpdir(), 'snowflake-losses-'));
  // The servers read the clock's file as another user.
  chmodSync(folder, 0o755);
  const setup: TrialsSetup = { trials, released, clockFile: join(folder, 'clock') };
  const child = fork(new URL('loss-trials.js', import.meta.url), [JSON.stringify(setup)], {
    env: fakeClock(setup.clockFile).env,
    execArgv: ['--disable-warning=SnowflakeWarning'],
  });
  const results: Trial[] = [];
  child.on('message', (trial: Trial) => results.push(trial));
  await once(child, 'close');
  rmSync(folder, { recursive: true });

  for (const name of new Set(results.map((trial) => trial.name))) {
    const alike = results.filter((trial) => trial.name === name);
    const ids = alike.reduce((sum, trial) => sum + trial.ids, 0).toLocaleString('en');
    const failed = alike.filter((trial) => trial.duplicates > 0).length;
    const slowestMs = Math.round(Math.max(...alike.map((trial) => trial.slowestStartMs)));
    console.log(
      `${name}: ${alike.length} trials, ${ids} IDs, ${failed} trials with duplicates; ` +
        `slowest start ${slowestMs} ms`,
    );
  }
  // A busy machine can delay any start, so only a long run is held to the limit.
  const inTime = (trial: Trial) => trials < 100 || trial.slowestStartMs < START_LIMIT_MS;
  return results.length === trials && results.every((it) => it.duplicates === 0 && inTime(it));
}
