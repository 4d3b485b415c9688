import { chmodSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, describe, expect, it } from '@jest/globals';
import { createGenerator, localStore } from 'nestjs-snowflake-id/core';
import { Generator } from '../../../libs/snowflake/src/generator/generator.js';
import { listLeases } from '../../../libs/snowflake/src/lease/list-leases.js';
import { eventually, stopProcess } from '../../support/processes.js';
import { script } from '../script.js';

let stateDir: string;
beforeEach(() => void (stateDir = mkdtempSync(join(tmpdir(), 'snowflake-state-'))));
afterEach(() => rmSync(stateDir, { recursive: true, force: true, maxRetries: 3 }));

const HOLDER = `
  const ids = await createGenerator(input);
  say({ id: ids.nextString(), now: Date.now() });
  stayAlive();`;

it('refuses a second live generator with the same workerId, and not a later one', async () => {
  const first = await createGenerator({ workerId: 1, stateDir });
  const id = first.nextId();
  await expect(createGenerator({ workerId: 1, stateDir })).rejects.toThrow(/in this process/);
  await first.close();
  const second = await createGenerator({ workerId: 1, stateDir });
  expect(second.nextId()).toBeGreaterThan(id);
  await second.close();
});

it('serves again with the right time after kill -9, ten times over', async () => {
  let last = 0n;
  for (let restart = 0; restart < 10; restart++) {
    const startedAt = Date.now();
    const { child, next } = script(HOLDER, { workerId: 1, stateDir });
    const { id, now } = await next();
    await stopProcess(child);
    expect(last).toBeLessThan((last = BigInt(id)));
    const timestamp = Number(last >> 22n) + 1288834974657;
    expect(timestamp).toBeGreaterThanOrEqual(startedAt);
    expect(timestamp).toBeLessThanOrEqual(now);
  }
  expect(readdirSync(join(stateDir, 'default', 'worker-0-1'))).toHaveLength(1);
});

it('leaves the worker ID with a stopped holder, long after its reservation', async () => {
  const { child, next } = script(HOLDER, { workerId: 1, stateDir });
  await next();
  child.kill('SIGSTOP');
  await expect(createGenerator({ workerId: 1, stateDir })).rejects.toThrow(
    `(PID ${child.pid}) for as long as it runs`,
  );
  await stopProcess(child);
  expect(await listLeases(localStore({ stateDir }))).toMatchObject([{ state: 'expired' }]);
});

it('keeps issuing through a synchronous loop of several reservations', async () => {
  const ids = await createGenerator({ workerId: 1, stateDir });
  const until = Date.now() + 3500;
  let last = 0n;
  while (Date.now() < until) last = ids.nextIds(100)[99];
  const [{ reservedUntil }] = await listLeases(localStore({ stateDir }));
  expect(reservedUntil).toBeGreaterThanOrEqual(ids.decode(last).timestamp);
  expect(ids.status().counters.failedRenewals).toBe(0);
  await ids.close();
});

it('gives the workers of node:cluster different IDs, and frees that of one who dies', async () => {
  const worker = join(stateDir, 'worker.cjs');
  writeFileSync(
    worker,
    `const { createGenerator, localStore } = require(${JSON.stringify(`${process.cwd()}/dist/cjs/core.js`)});
     createGenerator({ store: localStore({ stateDir: __dirname }), workerIdRange: [0, 2] })
       .then((ids) => process.send(ids.status().workerId));`,
  );
  const { next } = script(
    `const { default: cluster } = await import('node:cluster');
     cluster.setupPrimary({ exec: input.worker, execArgv: ['--no-warnings'] });
     const fork = () => new Promise((resolve) => {
       const worker = cluster.fork().on('message', (workerId) => resolve({ worker, workerId }));
     });
     const all = await Promise.all([fork(), fork(), fork()]);
     say(all.map(({ workerId }) => workerId));
     all[0].worker.process.kill('SIGKILL');
     say((await fork()).workerId);`,
    { worker },
  );
  const workerIds = await next();
  expect(new Set(workerIds)).toEqual(new Set([0, 1, 2]));
  expect(await next()).toBe(workerIds[0]);
});

it('loses no write when processes race on one record', async () => {
  const racers = [0, 1, 2].map(() =>
    script(
      `const { local } = localStore(input);
       for (let wins = 0; wins < 200; ) {
         const { version, value = '0' } = local.readSync('race', 'count') ?? {};
         const write = { namespace: 'race', key: 'count', version, value: String(+value + 1) };
         if (local.compareAndSetSync(write)) wins++;
       }`,
      { stateDir },
    ),
  );
  expect(await Promise.all(racers.map(({ exitCode }) => exitCode))).toEqual([0, 0, 0]);
  // A write that was overtaken at once counts as refused, though it was applied.
  const { value } = localStore({ stateDir }).local!.readSync('race', 'count')!;
  expect(Number(value)).toBeGreaterThanOrEqual(600);
});

it('opens the files of format 1', async () => {
  const folder = join(stateDir, 'default', 'worker-0-4');
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, '12.json'), '{"holder":null,"reservedUntil":5,"host":"a","pid":1}');
  expect(await listLeases(localStore({ stateDir }))).toEqual([
    { datacenterId: 0, workerId: 4, state: 'released', host: 'a', pid: 1, reservedUntil: 5 },
  ]);
});

it('refuses while its folder cannot be written, and then recovers', async () => {
  const ids = await createGenerator({ workerId: 1, stateDir });
  ids.on('*', () => {});
  rmSync(stateDir, { recursive: true });
  writeFileSync(stateDir, '');
  await eventually(() => expect(() => ids.nextId()).toThrow('No ID can be issued'));
  await eventually(() => expect(ids.status().reason).toMatch(/ENOTDIR/));
  rmSync(stateDir);
  expect(await ids.nextIdsAsync(1)).toHaveLength(1);
  await ids.close();
});

it('says that it checks a worker ID on this host only', async () => {
  const ids = new Generator({ workerId: 1, stateDir });
  const logged = new Promise((resolve) =>
    ids.on('leaseAcquired', ({ message }) => resolve(message)),
  );
  await ids.start();
  await ids.close();
  expect(await logged).toMatch(/this host only: another host or container/);
});

describe('names stateDir when', () => {
  const ATTEMPT = `
    process.chdir(input.stateDir);
    if (input.uid) process.setuid(input.uid);
    say(await createGenerator({ workerId: 1 }).catch(({ code, message }) => ({ code, message })));`;

  async function expectRefusal(env: NodeJS.ProcessEnv, uid?: number) {
    chmodSync(stateDir, 0o777);
    expect(await script(ATTEMPT, { stateDir, uid }, env).next()).toEqual({
      code: 'STORE_NOT_SET_UP',
      message: expect.stringContaining('Set stateDir'),
    });
    expect(readdirSync(stateDir)).toEqual([]);
  }

  it('HOME is empty', () => expectRefusal({ HOME: '' }));
  it('HOME cannot be written', () => expectRefusal({ HOME: process.execPath }));
  // Only root can become a user that has no account.
  (process.getuid?.() === 0 ? it : it.skip)('there is no home', () => expectRefusal({}, 54_321));
});
