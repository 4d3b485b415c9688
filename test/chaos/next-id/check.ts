import { runNextIdChaos } from './run.js';

/** Prints the result and says whether it passed. The short run is one round of the faults. */
export async function checkNextId(long: boolean) {
  const result = await runNextIdChaos(long ? 50_000_000 : 0);
  const { sessionIds, appIds, faults, cancels, duplicates, backwards, failures } = result;
  const tally = (names: string[]) =>
    [...new Set(names)].map((name) => `${name} ${names.filter((it) => it === name).length}`);
  console.log(
    `next_id: ${sessionIds.toLocaleString('en')} IDs from 8 sessions, ` +
      `${appIds.toLocaleString('en')} from 2 apps; ${duplicates} duplicates, ` +
      `${backwards} steps backwards, ${failures.length} failures\n` +
      `  faults: ${tally([...faults, ...failures]).join(', ')}; ${cancels} statements cancelled`,
  );
  return appIds > 0 && duplicates + backwards + failures.length === 0;
}
