// The time of one JSON response over loopback, beside the same rows in an app without the library.
import { type Candidate, type Candidates, compare } from './harness.js';
import { type JsonSetup, startJsonApp } from './json-app.js';

type Input = Pick<JsonSetup, 'adapter' | 'rows'> & { requests: number };

/** The requests in a round. Small responses need many before their code is fully compiled. */
const SIZES = [
  { rows: 1, requests: 2000 },
  { rows: 1000, requests: 50 },
  { rows: 100_000, requests: 2 },
];

export const candidates: Candidates<Input> = {
  'string IDs, no library': (input) => serve({ ...input, ids: 'string', adds: 'nothing' }),
  'string IDs, an empty interceptor': (input) =>
    serve({ ...input, ids: 'string', adds: 'interceptor' }),
  'string IDs': (input) => serve({ ...input, ids: 'string', adds: 'library' }),
  'bigint IDs': (input) => serve({ ...input, ids: 'bigint', adds: 'library' }),
};

export async function run(): Promise<void> {
  for (const adapter of ['express', 'fastify']) {
    for (const size of SIZES) {
      await compare({
        title: `JSON response on ${adapter}, rows: ${size.rows.toLocaleString('en')}`,
        unit: 'µs',
        module: import.meta.url,
        names: Object.keys(candidates),
        input: { adapter, ...size },
      });
    }
  }
}

async function serve({ requests, ...setup }: Input & JsonSetup): Promise<Candidate> {
  const app = await startJsonApp(setup);
  return {
    async round() {
      const start = performance.now();
      for (let count = 0; count < requests; count++) await app.request();
      return { value: ((performance.now() - start) * 1000) / requests };
    },
    close: () => app.close(),
  };
}
