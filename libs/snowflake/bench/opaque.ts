// Opaque IDs beside the two libraries that people use to disguise IDs. Neither of those encrypts.
import { opaqueId } from 'nestjs-snowflake-id/opaque';
import { calling, IDS } from './formats-calls.js';
import { type Candidate, type Candidates, compare } from './harness.js';

interface Codec {
  encode: (id: bigint) => string;
  parse: (text: string) => bigint;
}

const SECRET = 'a secret for the benchmark, and nothing else';
const OrderId = opaqueId({ prefix: 'ord', secret: SECRET });

// The peers are faster on two numbers than on a bigint, and sqids takes nothing above 2^53.
const split = (id: bigint): number[] => [Number(id >> 32n), Number(id & 0xffffffffn)];
const join = ([high, low]: (number | bigint)[]): bigint => (BigInt(high) << 32n) | BigInt(low);

const CODECS: Record<string, () => Promise<Codec>> = {
  opaqueId: async () => OrderId,
  async 'hashids, a bigint'() {
    const peer = new (await import('hashids')).default(SECRET);
    return { encode: (id) => peer.encode(id), parse: (text) => BigInt(peer.decode(text)[0]) };
  },
  async 'hashids, two halves'() {
    const peer = new (await import('hashids')).default(SECRET);
    return { encode: (id) => peer.encode(split(id)), parse: (text) => join(peer.decode(text)) };
  },
  async 'sqids, two halves, no blocklist'() {
    const peer = new (await import('sqids')).default({ blocklist: new Set() });
    return { encode: (id) => peer.encode(split(id)), parse: (text) => join(peer.decode(text)) };
  },
};

const CALLS = 10_000;

export const candidates: Candidates<keyof Codec> = {};
for (const [name, load] of Object.entries(CODECS)) {
  candidates[name] = async (verb): Promise<Candidate> => {
    const { encode, parse } = await load();
    const texts = IDS.map(encode);
    if (texts.some((text, index) => parse(text) !== IDS[index])) throw new Error('An ID changed.');
    return verb === 'encode' ? calling(encode, IDS, CALLS) : calling(parse, texts, CALLS);
  };
}

export async function run(): Promise<void> {
  const common = { unit: 'ns an ID', module: import.meta.url, names: Object.keys(candidates) };
  for (const verb of ['encode', 'parse']) {
    await compare({ ...common, title: `Opaque IDs: ${verb}`, input: verb });
  }
}
