import { availableParallelism } from 'node:os';
import { SingleBar } from 'cli-progress';
import { withEmbeddedScratch } from './database/embedded.js';
import { type Scratch, withServerScratch } from './database/scratch.js';
import { describeServer } from './measures/server.js';
import type { Options } from './options.js';
import { describeWriters } from './report/measures.js';
import { type Report, summarize, type Trial } from './results.js';
import { type Case, schedule } from './schedule.js';
import { runTrial } from './trial.js';
import { KEY_KINDS } from './workload/keys.js';
import { BATCH_ROWS } from './workload/loader.js';

/** Runs every case on the server at `url`, or else on the embedded database. */
export function runBenchmark(
  url: string | undefined,
  options: Options,
  signal: AbortSignal,
): Promise<Report> {
  const { writers, repeats, rows } = options;
  const startedAt = new Date().toISOString();

  async function measure(scratch: Scratch): Promise<Report> {
    const server = { embedded: !url, ...(await describeServer(scratch.clients[0])) };
    const trials = await runTrials(scratch, schedule(writers, repeats), rows, signal);
    const results = writers.flatMap((count) =>
      KEY_KINDS.map(({ name }) =>
        summarize(trials.filter((trial) => trial.key === name && trial.writers === count)),
      ),
    );
    const client = {
      node: process.version,
      platform: `${process.platform} ${process.arch}`,
      cores: availableParallelism(),
      peakMemoryBytes: process.resourceUsage().maxRSS * 1024,
    };
    const seconds = Math.round(process.uptime());
    return {
      startedAt,
      seconds,
      rows,
      writers,
      repeats,
      batchRows: BATCH_ROWS,
      server,
      client,
      results,
    };
  }

  return url
    ? withServerScratch(url, Math.max(...writers), signal, measure)
    : withEmbeddedScratch(measure);
}

async function runTrials(
  scratch: Scratch,
  cases: Case[],
  rows: number,
  signal: AbortSignal,
): Promise<Trial[]> {
  const bar = new SingleBar({
    format: '{bar} {percentage}%  {duration_formatted}  {label}',
    barsize: 30,
    barCompleteChar: '█',
    barIncompleteChar: '░',
    linewrap: true,
    noTTYOutput: true,
    notTTYSchedule: 10_000,
  });
  function onInserted(count: number): void {
    signal.throwIfAborted();
    bar.increment(count);
  }

  const trials: Trial[] = [];
  bar.start(cases.length * rows, 0, { label: '' });
  try {
    for (const { key, writers } of cases) {
      bar.update({ label: `${key.name}, ${describeWriters(writers)}` });
      trials.push(await runTrial(scratch, { key, writers, rows, onInserted }));
    }
    return trials;
  } finally {
    bar.stop();
  }
}
