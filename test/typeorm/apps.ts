import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll } from '@jest/globals';
import type { ModuleMetadata } from '@nestjs/common';
import { Test } from '@nestjs/testing';
import { TypeOrmModule, type TypeOrmModuleOptions } from '@nestjs/typeorm';
import { SnowflakeId } from 'nestjs-snowflake-id/typeorm';
import { Column, Entity, type MigrationInterface, type QueryRunner } from 'typeorm';
import { type PostgresServer, query, startPostgres } from '../support/postgres.js';

@Entity('note')
export class Note {
  @SnowflakeId() id!: string;
  @Column({ default: '' }) text!: string;
}

export class SeedNotes1700000000000 implements MigrationInterface {
  async up(runner: QueryRunner) {
    await runner.query(`CREATE TABLE note (id bigint PRIMARY KEY, text varchar DEFAULT '')`);
    await runner.manager.save(Note, { text: 'seed' });
  }
  async down() {}
}

export const migrating = {
  synchronize: false,
  migrationsRun: true,
  migrations: [SeedNotes1700000000000],
};

export const optionsFor = (url: string | undefined, more: object = {}) =>
  ({
    type: 'postgres',
    url,
    entities: [Note],
    synchronize: true,
    toRetry: () => false,
    ...more,
  }) as TypeOrmModuleOptions;

export const typeOrm = (url: string | undefined, more?: object) =>
  TypeOrmModule.forRoot(optionsFor(url, more));

/** One server for the enclosing `describe`. */
export function usePostgres() {
  let server: PostgresServer;
  beforeAll(async () => void (server = await startPostgres({ fsync: 'off' })));
  afterAll(() => server.stop());
  return () => server;
}

/** Runs clean-ups after each test, the last one first. */
export function useCleanUp() {
  const steps: (() => unknown)[] = [];
  afterEach(async () => {
    for (const step of steps.splice(0).reverse()) await step();
  });
  return (step: () => unknown) => void steps.push(step);
}

/** Starts Nest apps that are closed after the test. */
export function useApps() {
  const cleanUp = useCleanUp();
  return async (imports: ModuleMetadata['imports'], rest: ModuleMetadata = {}) => {
    const app = await Test.createTestingModule({ imports, ...rest }).compile();
    app.useLogger(false);
    const started = app.init();
    // After a failed start, close() of Nest 11 throws that failure again.
    cleanUp(() =>
      started.then(
        () => app.close(),
        () => app.close().catch(() => {}),
      ),
    );
    return started;
  };
}

export async function hasLeaseTable(url: string) {
  const [{ found }] = await query(url, `SELECT to_regclass('snowflake_id.leases') AS found`);
  return found !== null;
}

/** A folder for the local store, new for each test. */
export function useStateDir() {
  const parent = mkdtempSync(join(tmpdir(), 'snowflake-'));
  let count = 0;
  afterEach(() => {
    count++;
  });
  afterAll(() => rmSync(parent, { recursive: true, force: true }));
  return () => join(parent, String(count));
}
