// This package and its peers, each set up as its own documentation shows.
import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { SnowflakeOptions } from 'nestjs-snowflake-id/core';

export interface Source {
  ids: {
    nextId(): bigint | string;
    nextString?(): string;
    nextIds?(count: number): bigint[];
  };
  close?(): unknown;
}

export interface Setup {
  databaseUrl?: string;
  sequenceBits?: number;
}

export const CORE = 'createGenerator';
export const LAZY = 'createGenerator, lazy';
export const SERVICE = 'SnowflakeService';
export const PEERS = [
  '@sapphire/snowflake',
  'snowyflake',
  'snowflake-uuid',
  'snowflakify',
  'nodejs-snowflake',
];
export const UUIDS = ['crypto.randomUUID', 'uuid v7'];

const EPOCH = 1288834974657;

export const sources: Record<string, (setup: Setup) => Promise<Source>> = {
  async [CORE](setup) {
    const { createGenerator } = await import('nestjs-snowflake-id/core');
    const ids = await createGenerator(await optionsFor(setup));
    return { ids, close: () => ids.close() };
  },
  async [LAZY](setup) {
    const { createGenerator } = await import('nestjs-snowflake-id/core');
    const ids = await createGenerator({ ...(await optionsFor(setup)), lazy: true });
    await ids.nextIdsAsync(1);
    return { ids, close: () => ids.close() };
  },
  async [SERVICE](setup) {
    const { NestFactory } = await import('@nestjs/core');
    const { SnowflakeModule, SnowflakeService } = await import('nestjs-snowflake-id');
    const module = SnowflakeModule.forRoot(await optionsFor(setup));
    const app = await NestFactory.createApplicationContext(module, { logger: false });
    return { ids: app.get(SnowflakeService), close: () => app.close() };
  },
  async '@sapphire/snowflake'() {
    const peer = new (await import('@sapphire/snowflake')).Snowflake(EPOCH);
    return { ids: { nextId: () => peer.generate() } };
  },
  async snowyflake() {
    const { Snowyflake } = await import('snowyflake');
    return { ids: new Snowyflake({ workerId: 1n, epoch: BigInt(EPOCH) }) };
  },
  async 'snowflake-uuid'({ sequenceBits = 12 }) {
    const { Worker } = await import('snowflake-uuid');
    const workerIdBits = 17 - sequenceBits;
    return { ids: new Worker(1, 1, { epoch: EPOCH, sequenceBits, workerIdBits }) };
  },
  async snowflakify({ sequenceBits = 12 }) {
    const peer = await import('snowflakify');
    const fragmentArray = [
      new peer.TimestampFragment(42, EPOCH),
      new peer.WorkerFragment(22 - sequenceBits, 1),
      new peer.SequenceFragment(sequenceBits),
    ];
    return { ids: new peer.default({ fragmentArray }) };
  },
  async 'nodejs-snowflake'() {
    const { Snowflake } = await import('nodejs-snowflake');
    const peer = new Snowflake({ custom_epoch: EPOCH, instance_id: 1 });
    return { ids: { nextId: () => peer.getUniqueID() as bigint } };
  },
  'crypto.randomUUID': async () => ({ ids: { nextId: () => randomUUID() } }),
  async 'uuid v7'() {
    const { v7 } = await import('uuid');
    return { ids: { nextId: () => v7() } };
  },
};

async function optionsFor({ databaseUrl, sequenceBits = 12 }: Setup): Promise<SnowflakeOptions> {
  const { defineLayout } = await import('nestjs-snowflake-id/core');
  const layout = defineLayout({ sequenceBits, workerBits: 22 - sequenceBits });
  if (databaseUrl) {
    const { postgresStore } = await import('nestjs-snowflake-id/postgres');
    const store = postgresStore({ connectionString: databaseUrl });
    return { layout, store, namespace: `bench-${sequenceBits}` };
  }
  const stateDir = mkdtempSync(join(tmpdir(), 'snowflake-bench-'));
  process.on('exit', () => rmSync(stateDir, { recursive: true }));
  return { layout, stateDir, workerId: 1 };
}
