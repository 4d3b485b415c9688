import { renameSync, writeFileSync } from 'node:fs';
import { locate } from './programs.js';

/** Steps the wall clock of the processes that are started with `env`, through libfaketime. */
export function fakeClock(file: string) {
  function set(offsetSeconds: number) {
    writeFileSync(`${file}.next`, `${offsetSeconds < 0 ? '' : '+'}${offsetSeconds}`);
    renameSync(`${file}.next`, file);
  }
  set(0);
  const env = {
    ...process.env,
    LD_PRELOAD: locate('libfaketime'),
    FAKETIME_TIMESTAMP_FILE: file,
    FAKETIME_NO_CACHE: '1',
    DONT_FAKE_MONOTONIC: '1',
  };
  return { env, set };
}
