// Fixtures that clean up after each test.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach } from '@jest/globals';
import type { ModuleMetadata } from '@nestjs/common';
import { Test } from '@nestjs/testing';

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
