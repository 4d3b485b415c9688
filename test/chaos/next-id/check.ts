import { runNextIdChaos, SESSIONS } from './run.js';

/** Prints the result and says whether it passed. The short run is one round of the faults. */
export async function checkNextId(long: boolean) {
  const result = await runNextIdChaos(long ? 50_000_000 : 0);
  const { sessionIds, appIds, faults, cancels, duplicates, backwards, failures } = result;
  const tally = (names: string[]) =>
    [...new Set(names)].map((name) => `${name} ${names.filter((it) => it === name).length}`);
  const [inNamespace, onStore] = appIds.map((count) => count.toLocaleString('en'));
  console.log(
    `next_id: ${sessionIds.toLocaleString('en')} IDs from ${SESSIONS} sessions, ` +
      `${inNamespace} from an app in another namespace, ${onStore} from one on another store;\n` +
      `  ${duplicates} duplicates, ` +
      `${backwards} steps backwards, ${failures.length} failures\n` +
      `  faults: ${tally([...faults, ...failures]).join(', ')}; ${cancels} statements cancelled`,
  );
  return !appIds.includes(0) && duplicates + backwards + failures.length === 0;
}
