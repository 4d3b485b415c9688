import { Command, Option } from 'commander';
import { installed } from '../support/programs.js';
import { STORE_PROGRAMS, type StoreKind } from '../support/stores.js';
import { runCrowd } from './crowd.js';
import { runChaos } from './run.js';

const SHORT = { ids: 1_000_000, faults: 15 };
const LONG = { ids: 100_000_000, faults: 200 };
const KINDS = Object.keys(STORE_PROGRAMS) as StoreKind[];

const { long, store, seed } = new Command('npm run test:chaos --')
  .description('Runs real processes against real stores under faults, and checks every ID.')
  .option('--long', 'at least 100 million IDs and 200 faults on each store')
  .addOption(new Option('--store <stores...>').choices(KINDS).default(KINDS))
  .option('--seed <number>', 'chooses the faults', Number, 1)
  .parse()
  .opts<{ long?: true; store: StoreKind[]; seed: number }>();

const tally = (names: string[]) =>
  [...new Set(names)].map((name) => `${name} ${names.filter((it) => it === name).length}`).sort();
const verdicts: boolean[] = [];

for (const kind of store) {
  if (!installed('libfaketime', ...STORE_PROGRAMS[kind])) continue;
  const result = await runChaos(kind, { ...(long ? LONG : SHORT), seed });
  const { ids, faults, processes, duplicates, backwards, crashes, events } = result;
  console.log(
    `${kind}: ${ids.toLocaleString('en')} IDs, ${faults.length} faults, ${processes} processes; ` +
      `${duplicates} duplicates, ${backwards} steps backwards, ${crashes.length} crashes or hangs\n` +
      `  faults: ${tally(faults).join(', ')}\n  events: ${tally([...events, ...crashes]).join(', ')}`,
  );
  verdicts.push(duplicates + backwards + crashes.length === 0);
}

if (store.includes('postgres') && installed('postgresql')) {
  const { seconds, workerIds, extra } = await runCrowd();
  console.log(`crowd: ${workerIds} worker IDs in ${seconds.toFixed(1)} s; then ${extra?.message}`);
  verdicts.push(workerIds === 1024 && extra?.code === 'POOL_EXHAUSTED');
}

const failed = verdicts.filter((passed) => !passed).length;
console.log(`${verdicts.length - failed} passed, ${failed} failed`);
process.exitCode = failed > 0 ? 1 : 0;
