import { startPostgres } from '../../../test/support/postgres.js';
import { installed } from '../../../test/support/programs.js';
import {
  CORE,
  LAZY,
  PEERS,
  SERVICE,
  type Setup,
  type Source,
  sources,
  UUIDS,
} from './generators.js';
import { type Candidate, type Candidates, compare } from './harness.js';

interface Input extends Setup {
  measure: keyof typeof measures;
  /** IDs in each call of `nextIds`. */
  batch?: number;
}

/** Below the 4,096 IDs that a millisecond has, so that no candidate waits. */
const BURST = 2000;
const BURSTS_IN_A_ROUND = 25;
const LONE_CALLS_IN_A_ROUND = 300;
const SUSTAINED_IDS = 2_000_000;

/** Results are kept here, so that the compiler cannot drop the work. */
const kept: unknown[] = Array.from({ length: 256 }, () => '');

/** Ns for each ID, in bursts that each start on a new millisecond. */
function inBursts(burst: () => void, size = BURST, bursts = BURSTS_IN_A_ROUND): Candidate['round'] {
  return () => {
    let elapsedMs = 0;
    for (let done = 0; done < bursts; done++) {
      for (const now = Date.now(); Date.now() === now;);
      const start = performance.now();
      burst();
      elapsedMs += performance.now() - start;
    }
    return { value: (elapsedMs * 1e6) / (size * bursts) };
  };
}

/** Light traffic: every call opens a new millisecond. The figure includes the stopwatch. */
function onceAMillisecond(call: () => void): Candidate['round'] {
  return inBursts(call, 1, LONE_CALLS_IN_A_ROUND);
}

function readString(ids: Source['ids']): string {
  const text = ids.nextString ? ids.nextString() : ids.nextId().toString();
  // Reading a character makes V8 finish a string that it has only promised to join.
  return text.charCodeAt(text.length - 1) ? text : '';
}

const measures = {
  nextId: (ids: Source['ids']) =>
    inBursts(() => {
      for (let n = 0; n < BURST; n++) kept[n & 255] = ids.nextId();
    }),

  nextString: (ids: Source['ids']) =>
    inBursts(() => {
      for (let n = 0; n < BURST; n++) kept[n & 255] = readString(ids);
    }),

  loneId: (ids: Source['ids']) => onceAMillisecond(() => (kept[0] = ids.nextId())),

  loneString: (ids: Source['ids']) => onceAMillisecond(() => (kept[0] = readString(ids))),

  nextIds(ids: Source['ids'], { batch = BURST }: Input): Candidate['round'] {
    const oneByOne = (): unknown[] => {
      const all = [];
      while (all.length < batch) all.push(ids.nextId());
      return all;
    };
    return inBursts(() => {
      for (let n = 0; n < BURST; n += batch) kept[n & 7] = ids.nextIds?.(batch) ?? oneByOne();
    });
  },

  sustained(ids: Source['ids']): Candidate['round'] {
    const all = new BigUint64Array(SUSTAINED_IDS);
    return () => {
      const start = performance.now();
      for (let n = 0; n < SUSTAINED_IDS; n++) all[n] = ids.nextId() as bigint;
      const perSecond = SUSTAINED_IDS / (performance.now() - start) / 1000;
      const repeats = all.sort().reduce((sum, id, at) => sum + Number(id === all[at - 1]), 0);
      return { value: perSecond, note: `${repeats.toLocaleString('en')} duplicates` };
    };
  },
};

/** The least that any generator can cost, since each call must read the clock. */
const CLOCK = 'Date.now() alone';

export const candidates: Candidates<Input> = {
  [CLOCK]: (input) => ({
    round: measures[input.measure]({ nextId: () => Date.now() as never }, input),
  }),
};
for (const [name, open] of Object.entries(sources)) {
  candidates[name] = async (input) => {
    const source = await open(input);
    return { round: measures[input.measure](source.ids, input), close: () => source.close?.() };
  };
}

export async function run(): Promise<void> {
  const server = installed('postgresql') ? await startPostgres() : undefined;
  const lease = `under a ${server ? 'Postgres' : 'local'} lease`;
  const names = [CORE, LAZY, SERVICE, ...PEERS];
  const cost = (title: string, input: Input, forScale: string[] = []): Promise<unknown> =>
    compare({
      title: `${title}, ${lease}`,
      unit: 'ns an ID',
      module: import.meta.url,
      names: [...names, ...forScale],
      input: { ...input, databaseUrl: server?.url },
    });
  const rate = (sequenceBits: number): Promise<unknown> =>
    compare({
      title: `Sustained nextId(), ${sequenceBits} sequence bits where they can be set, ${lease}`,
      unit: 'million a second',
      module: import.meta.url,
      names,
      input: { measure: 'sustained', sequenceBits, databaseUrl: server?.url },
      rounds: 5,
    });
  try {
    await cost('nextId() once a millisecond', { measure: 'loneId' }, [CLOCK]);
    await cost('nextString() once a millisecond', { measure: 'loneString' }, UUIDS);
    await cost('nextId() in bursts', { measure: 'nextId' }, [CLOCK]);
    await cost('nextString() in bursts', { measure: 'nextString' }, UUIDS);
    for (const batch of [10, BURST]) await cost(`nextIds(${batch})`, { measure: 'nextIds', batch });
    await rate(12);
    await rate(14);
  } finally {
    await server?.stop();
  }
}
