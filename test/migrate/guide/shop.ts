// The source of the page's worked example, at each release.
import { blocksOf, forServer, patched } from './page.js';

export function releasesFor(url: string) {
  const after = (heading: string, source: string) =>
    patched(source, forServer(url, blocksOf(heading, 'diff')[0]));
  const [old] = blocksOf('A worked example', 'ts');
  const forgetful = after('3. Write release 1', old);
  const first = after('4. Test it with large IDs', forgetful);
  return { old, forgetful, first, second: after('6. Deploy release 2', first) };
}

/** The source, with more properties in `Order`. */
export const withProperties = (source: string, ...properties: string[]) =>
  source.replace('export class Order {\n', (start) => `${start}${properties.join('\n')}\n`);
