// What finding IDs costs in one large JSON text. Each round is a new process, so its memory is its own.
import { execFileSync } from 'node:child_process';
import { appendFileSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { figure, printTable } from './harness.js';

const BYTES = 20e6;
const ROUNDS = 7;
const ENDINGS = {
  'no long number': '0',
  'one long fraction': '0.30000000000000004',
  'one ID': '1808480519873105921',
};

const SCRIPT = `
  const { parseJson } = await import('nestjs-snowflake-id/core');
  const text = (await import('node:fs')).readFileSync(process.argv[1], 'utf8');
  const start = process.cpuUsage();
  const { length } = (process.argv[2] === 'parseJson' ? parseJson : JSON.parse)(text);
  const { user, system } = process.cpuUsage(start);
  console.log(JSON.stringify([(user + system) / 1000, process.resourceUsage().maxRSS / 1024, length]));`;

/** The medians of the CPU time in ms, and of the process's peak memory in MiB. */
function measure(file: string, parser: string): number[] {
  const args = ['--input-type=module', '-e', SCRIPT, file, parser];
  const rounds = Array.from(
    { length: ROUNDS },
    () => JSON.parse(execFileSync(process.execPath, args, { encoding: 'utf8' })) as number[],
  );
  return [0, 1].map((at) => rounds.map((it) => it[at]).sort((a, b) => a - b)[ROUNDS >> 1]);
}

export async function run(): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'snowflake-bench-'));
  const file = join(folder, 'large.json');
  const item = (step: number): string =>
    JSON.stringify({ sku: `SKU-${step}`, note: 'The "back" door', count: step, price: 19.99 });
  const items = Array.from({ length: 1000 }, (_, step) => item(step)).join();
  const rows = Object.entries(ENDINGS).map(([name, ending]) => {
    // The file is written in pieces, since a child process inherits this one's peak of memory.
    writeFileSync(file, '[');
    for (let size = 0; size < BYTES; size += items.length) appendFileSync(file, `${items},`);
    appendFileSync(file, `${ending}]`);
    const [plain, ours] = ['JSON.parse', 'parseJson'].map((parser) => measure(file, parser));
    return [
      name,
      ...ours.map((value, at) => `${figure(value)} (${(value / plain[at]).toFixed(2)}×)`),
    ];
  });
  rmSync(folder, { recursive: true });
  printTable('parseJson of 20 MB, against JSON.parse', ['', 'CPU, ms', 'peak memory, MiB'], rows);
}
