// Version 0.1.0 gave an app on MySQL with a workerId the local store. This one leases from MySQL.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, it } from '@jest/globals';
import { layouts } from 'nestjs-snowflake-id/core';
import { mysqlStore } from 'nestjs-snowflake-id/mysql';
import { describeEachMysql } from '../../support/describe-with.js';
import { fakeClock } from '../../support/fake-clock.js';
import { stopProcess } from '../../support/processes.js';
import { releasedLibrary } from '../../support/released.js';
import { useMysql } from '../../support/databases.js';
import { useGenerators } from '../../support/generators.js';
import { script } from '../script.js';

describeEachMysql(
  'a workerId that moves from the local store',
  (program) => {
    const server = useMysql(program);
    const start = useGenerators();
    const stateDir = mkdtempSync(join(tmpdir(), 'snowflake-state-'));
    afterAll(() => rmSync(stateDir, { recursive: true }));

    /** Runs version 0.1.0 until it ends in this way, and gives its last ID. */
    async function lastIdOfRelease(workerId: number, ending: string, secondsAhead: number) {
      const clock = fakeClock(join(stateDir, 'clock'));
      clock.set(secondsAhead);
      const { child, next } = script(
        `const released = await import(input.released + '/core.js');
       const ids = await released.createGenerator(input.options);
       const last = ids.nextIds(10000).at(-1);
       if (input.ending === 'close()') await ids.close();
       say(String(last));
       stayAlive();`,
        { released: releasedLibrary(1), options: { workerId, stateDir }, ending },
        clock.env,
      );
      const last = BigInt(await next());
      await stopProcess(child);
      return last;
    }

    it.each([
      [1, 'close()', 0],
      [2, 'kill -9', 0],
      [3, 'close()', 1.5],
      [4, 'kill -9', 1.5],
    ])('goes on above its last ID: worker %d after %s, %d s ahead', async (workerId, ...how) => {
      const last = await lastIdOfRelease(workerId, ...how);
      const ids = await start({ workerId, stateDir, store: mysqlStore({ uri: server().url }) });
      const first = ids.nextId();
      expect(first).toBeGreaterThan(last);
      expect(layouts.twitter.decode(first).workerId).toBe(workerId);
    });

    it('needs no usable state folder', async () => {
      const store = mysqlStore({ uri: server().url });
      const ids = await start({ workerId: 5, stateDir: join(stateDir, 'clock', 'a file'), store });
      expect(ids.status().state).toBe('ready');
    });
  },
  'libfaketime',
);
