import { type ChildProcess, fork } from 'node:child_process';
import { statSync, writeFileSync } from 'node:fs';
import type { SnowflakeOptions } from 'nestjs-snowflake-id/core';
import { fakeClock } from '../support/fake-clock.js';
import { stopProcess } from '../support/processes.js';
import { type FaultProxy, startProxy } from '../support/proxy.js';
import type { StoreAddress } from '../support/stores.js';
import type { WorkerSetup } from './worker.js';

/** A host: its own clock, its own way to the store, and one process after another. */
export class Slot {
  readonly files: string[] = [];
  readonly events: string[] = [];
  /** What went wrong with a process itself: it crashed, or would not end. */
  readonly crashes: string[] = [];
  readonly clock;
  child!: ChildProcess;

  private constructor(
    readonly path: string,
    readonly address: StoreAddress,
    readonly options: SnowflakeOptions,
    readonly proxies: FaultProxy[],
  ) {
    this.clock = fakeClock(`${path}.clock`);
    this.spawn();
  }

  static async start(path: string, address: StoreAddress, options: SnowflakeOptions) {
    const proxies = await Promise.all(address.ports.map(startProxy));
    return new Slot(path, { ...address, ports: proxies.map(({ port }) => port) }, options, proxies);
  }

  get idsIssued() {
    return this.files.reduce((sum, file) => sum + statSync(file).size / 8, 0);
  }

  spawn() {
    const file = `${this.path}.${this.files.length}.ids`;
    writeFileSync(file, '');
    this.files.push(file);
    const setup: WorkerSetup = { address: this.address, options: this.options, file };
    this.child = fork(new URL('worker.js', import.meta.url), [JSON.stringify(setup)], {
      env: this.clock.env,
      execArgv: ['--disable-warning=SnowflakeWarning'],
    });
    this.child.on('message', (name: string) => this.events.push(name));
    this.child.on('exit', (code) => code && this.crashes.push(`exit code ${code}`));
  }

  async stop() {
    await stopProcess(this.child);
    await Promise.all(this.proxies.map((proxy) => proxy.stop()));
  }
}
