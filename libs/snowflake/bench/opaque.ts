// Opaque IDs beside the two libraries that people use to disguise IDs. Neither of those encrypts.
import { createCipheriv, randomBytes } from 'node:crypto';
import { opaqueId } from 'nestjs-snowflake-id/opaque';
import { calling, IDS } from './formats-calls.js';
import { type Candidate, type Candidates, compare } from './harness.js';

interface Codec {
  encode: (id: bigint) => string;
  parse: (text: string) => bigint;
}

const SECRET = 'a secret for the benchmark, and nothing else';
const OrderId = opaqueId({ prefix: 'ord', secret: SECRET });

// sqids takes nothing above 2^53, so it gets an ID as two numbers.
const split = (id: bigint): number[] => [Number(id >> 32n), Number(id & 0xffffffffn)];
const join = ([high, low]: number[]): bigint => (BigInt(high) << 32n) | BigInt(low);

const CODECS: Record<string, () => Promise<Codec>> = {
  opaqueId: async () => OrderId,
  async hashids() {
    const peer = new (await import('hashids')).default(SECRET);
    return { encode: (id) => peer.encode(id), parse: (text) => BigInt(peer.decode(text)[0]) };
  },
  async 'sqids, no blocklist'() {
    const peer = new (await import('sqids')).default({ blocklist: new Set() });
    return { encode: (id) => peer.encode(split(id)), parse: (text) => join(peer.decode(text)) };
  },
};

const CALLS = 30_000;

export const candidates: Candidates<keyof Codec> = {};
for (const [name, load] of Object.entries(CODECS)) {
  candidates[name] = async (verb): Promise<Candidate> => {
    const { encode, parse } = await load();
    const texts = IDS.map(encode);
    if (texts.some((text, index) => parse(text) !== IDS[index])) throw new Error('An ID changed.');
    return verb === 'encode' ? calling(encode, IDS, CALLS) : calling(parse, texts, CALLS);
  };
}
// A query's result is encrypted in this way, all of its IDs together.
candidates['opaqueId, 1,000 at once'] = () => {
  const { encodeAll } = OrderId as unknown as { encodeAll(this: void, ids: string[]): string[] };
  const digits = IDS.slice(0, 1000).map(String);
  const calls = CALLS / digits.length;
  return {
    round() {
      const start = performance.now();
      let characters = 0;
      for (let call = 0; call < calls; call++) characters += encodeAll(digits).join('').length;
      return {
        value: ((performance.now() - start) * 1e6) / CALLS,
        note: `${characters / CALLS} characters`,
      };
    },
  };
};
// The least that an ID can cost while `node:crypto` encrypts it.
candidates['one call of node:crypto alone'] = () => {
  const cipher = createCipheriv('aes-128-ecb', randomBytes(16), null).setAutoPadding(false);
  const block = new Uint8Array(16);
  return calling(() => cipher.update(block)[0], IDS, CALLS);
};

export async function run(): Promise<void> {
  for (const verb of ['encode', 'parse']) {
    await compare({
      title: `Opaque IDs: ${verb}`,
      unit: 'ns an ID',
      module: import.meta.url,
      names: Object.keys(candidates).filter(
        (name) => verb === 'encode' || !name.endsWith('at once'),
      ),
      input: verb,
    });
  }
}
