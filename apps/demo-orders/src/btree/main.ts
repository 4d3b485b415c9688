import { constants } from 'node:os';
import { runBenchmark } from './benchmark.js';
import { parseOptions } from './options.js';
import { prepareFolder, writeReport } from './report/files.js';
import { renderTables } from './report/terminal.js';
import { reasonOf } from './reason.js';

const options = parseOptions(process.argv);
const interruption = new AbortController();

// A repeated signal must not cut the clean-up short: npm passes on the terminal's Ctrl-C too.
for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
  process.on(name, () => {
    process.exitCode = 128 + constants.signals[name];
    interruption.abort(new Error('Interrupted. No report was written.'));
  });
}
// Nor must a terminal or a pipe that has closed.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

try {
  await prepareFolder(options.out);
  const url = process.env.DATABASE_URL?.trim() || undefined;
  const report = await runBenchmark(url, options, interruption.signal);
  console.log(renderTables(report));
  console.log(`\nReport: ${await writeReport(report, options.out)}`);
} catch (error) {
  console.error(reasonOf(error));
  process.exitCode ??= 1;
}
