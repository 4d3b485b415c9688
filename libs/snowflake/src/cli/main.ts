#!/usr/bin/env node
import { CommanderError } from 'commander';
import { SnowflakeError } from '../id/error.js';
import { complaint } from './output.js';
import { createProgram } from './program.js';

const MISUSE = ['INVALID_ARGUMENT', 'INVALID_LAYOUT', 'INVALID_OPTION', 'INVALID_TIME', 'NO_STORE'];

// A failed write also rejects the promise of `write`, which lets `generate` release its lease.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

try {
  await createProgram().parseAsync();
} catch (error) {
  report(error as NodeJS.ErrnoException);
}

function report(error: NodeJS.ErrnoException): void {
  // The program that reads our output, such as `head`, has stopped reading. That is no error.
  if (error.code === 'EPIPE') return;
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
    return;
  }
  process.stderr.write(complaint(error.message));
  process.exitCode = error instanceof SnowflakeError && MISUSE.includes(error.code) ? 2 : 1;
}
