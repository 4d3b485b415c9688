import { cpus } from 'node:os';
import { Argument, Command } from 'commander';

const PARTS = [
  'generate',
  'formats',
  'opaque',
  'json',
  'typeorm',
  'statements',
  'reads',
  'large-json',
  'next-id',
  'migrate',
  'migrate-mysql',
  'start-up',
];

const [parts] = new Command('npm run bench --')
  .description('Measures the built package beside its peers. Run it on a quiet machine.')
  .addArgument(new Argument('[parts...]').choices(PARTS).default(PARTS))
  .parse().processedArgs as [string[]];

console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0].model} (${process.arch})`);
for (const part of parts) {
  const { run } = (await import(`./${part}.js`)) as { run: () => Promise<void> };
  await run();
}
