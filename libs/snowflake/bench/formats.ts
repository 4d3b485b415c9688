import { encode, type Encoding, layouts, parse } from 'nestjs-snowflake-id/core';
import { calling, IDS } from './formats-calls.js';
import { compareCommand } from './formats-command.js';
import { type Candidate, type Candidates, compare } from './harness.js';

interface Input {
  /** How many IDs a round handles. */
  count: number;
  form?: 'bigint' | 'string';
}

const { epoch } = layouts.twitter;
const OURS = 'layouts.twitter.decode';
const DECODERS = [
  OURS,
  '@sapphire/snowflake',
  'snowyflake',
  'snowflakify',
  'nodejs-snowflake, 2 fields',
];
const ENCODINGS: Encoding[] = [
  'decimal',
  'base2',
  'hex',
  'base32',
  'base36',
  'base58',
  'base62',
  'base64',
  'crockford',
  'bytes',
];

function decoding(decode: (id: bigint | string) => unknown, { form, count }: Input): Candidate {
  return calling<bigint | string>(decode, form === 'string' ? IDS.map(String) : IDS, count);
}

// A peer that takes no text is given `BigInt(id)`, which checks less than `decode` does.
export const candidates: Candidates<Input> = {
  [OURS]: (input) => decoding((id) => layouts.twitter.decode(id), input),
  async '@sapphire/snowflake'(input) {
    const peer = new (await import('@sapphire/snowflake')).Snowflake(epoch);
    return decoding((id) => peer.deconstruct(id), input);
  },
  async snowyflake(input) {
    const peer = new (await import('snowyflake')).Snowyflake({ epoch: BigInt(epoch) });
    return decoding((id) => peer.deconstruct(asBigInt(id)), input);
  },
  async snowflakify(input) {
    const peer = new (await import('snowflakify')).default({ epoch });
    return decoding((id) => peer.destructure(id), input);
  },
  async 'nodejs-snowflake, 2 fields'(input) {
    const { Snowflake } = await import('nodejs-snowflake');
    return decoding((given) => {
      const id = asBigInt(given);
      return [Snowflake.timestampFromID(id, epoch), Snowflake.instanceIDFromID(id)];
    }, input);
  },
};
for (const encoding of ENCODINGS) {
  candidates[`encode ${encoding}`] = ({ count }) =>
    calling((id) => encode(id, encoding), IDS, count);
  candidates[`parse ${encoding}`] = ({ count }) => {
    const encoded = IDS.map((id) => encode(id, encoding));
    return calling((input) => parse(input, encoding), encoded, count);
  };
}

function asBigInt(id: bigint | string): bigint {
  return typeof id === 'string' ? BigInt(id) : id;
}

export async function run(): Promise<void> {
  const common = { unit: 'ns an ID', module: import.meta.url };
  for (const form of ['bigint', 'string']) {
    const input = { form, count: 20_000 };
    await compare({ ...common, title: `Decoding a ${form}`, names: DECODERS, input, rounds: 101 });
  }
  for (const verb of ['encode', 'parse']) {
    const names = ENCODINGS.map((encoding) => `${verb} ${encoding}`);
    for (const count of [100_000, 1_000_000]) {
      const title = `${verb}(), ${count.toLocaleString('en')} IDs`;
      await compare({ ...common, title, names, input: { count }, rounds: 3 });
    }
  }
  await compareCommand();
}
