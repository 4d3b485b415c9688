import { webcrypto } from 'node:crypto';
import { inspect } from 'node:util';
import { describe, expect, it, jest } from '@jest/globals';
import fc from 'fast-check';
import { section } from '../../../../test/tools/recipe.js';
import { MAX_ID } from '../id/to-id.js';
import { opaqueId } from './opaque-id.js';

const SECRET = '0123456789abcdef0123456789abcdef';
const DIGITS = '0123456789abcdefghjkmnpqrstvwxyz';
const ID = 1808480519873105920n;
const OrderId = opaqueId({ prefix: 'ord', secret: SECRET });
const TEXT = OrderId.encode(ID);

const seeded = { seed: 5, numRuns: 500 };
const anyId = fc.bigInt(0n, MAX_ID);
const anyPrefix = fc.stringMatching(/^[a-z]([a-z_]{0,61}[a-z])?$/);
const anySecret = fc.string({ unit: 'grapheme', minLength: 32, maxLength: 90 });

function errorOf(action: () => unknown): any {
  try {
    action();
  } catch (error) {
    return error;
  }
  throw new Error('Nothing was thrown.');
}
const REFUSAL = { code: 'INVALID_ID', message: errorOf(() => OrderId.parse('')).message };
const expectRefusal = (text: any) =>
  expect(errorOf(() => OrderId.parse(text))).toMatchObject(REFUSAL);

/** The manual's format once more, on Web Crypto and bigint arithmetic. */
async function reference(prefix: string, secret: string, id: bigint, tail = 0n) {
  const { subtle } = webcrypto;
  const info = Buffer.from(`nestjs-snowflake-id/${prefix}`);
  const key = await subtle.deriveKey(
    { name: 'HKDF', hash: 'SHA-256', salt: new Uint8Array(), info },
    await subtle.importKey('raw', Buffer.from(secret), 'HKDF', false, ['deriveKey']),
    { name: 'AES-CBC', length: 128 },
    false,
    ['encrypt'],
  );
  // With an IV of zeros, the first block of CBC is plain AES.
  const plain = Buffer.from(((id << 64n) | tail).toString(16).padStart(32, '0'), 'hex');
  const blocks = await subtle.encrypt({ name: 'AES-CBC', iv: new Uint8Array(16) }, key, plain);
  const digits = BigInt(`0x${Buffer.from(blocks, 0, 16).toString('hex')}`).toString(32);
  return `${prefix}_${digits.padStart(26, '0').replace(/./g, (digit) => DIGITS[parseInt(digit, 32)])}`;
}

describe('the format', () => {
  // These and the next come from `openssl kdf … HKDF` and `openssl enc -aes-128-ecb -nopad`.
  it("matches the manual's three vectors", () => {
    const page = section('The format', 'opaque.md');
    const [, secret] = /With the secret\s+`(\w+)`/.exec(page)!;
    const vectors = [...page.matchAll(/^(\d+) +(([a-z]+)_\w+)$/gm)];
    expect(vectors).toHaveLength(3);
    for (const [, id, text, prefix] of vectors) {
      const { encode, parse } = opaqueId({ prefix, secret });
      expect([encode(id), encode(BigInt(id)), parse(text)]).toEqual([text, text, BigInt(id)]);
    }
  });

  it('reads the secret as UTF-8', () => {
    const { encode } = opaqueId({
      prefix: 'ord',
      secret: 'pässwörd-🔑-0123456789abcdef0123456789',
    });
    expect(encode(1n)).toBe('ord_29j69gdp4sk7d8k8v25sr8ywzd');
  });

  it('is the same for IDs that are encrypted together', () => {
    const ids = fc.array(fc.oneof(anyId, anyId.map(String)), { maxLength: 400, size: 'max' });
    const property = fc.property(ids, (all) => {
      expect(OrderId.encodeAll(all)).toEqual(all.map((id) => OrderId.encode(id)));
    });
    fc.assert(property, { ...seeded, numRuns: 20 });
  });

  it('matches a second implementation, for any prefix, secret and ID', async () => {
    const property = fc.asyncProperty(anyPrefix, anySecret, anyId, async (prefix, secret, id) => {
      const { encode, parse } = opaqueId({ prefix, secret });
      expect(encode(id)).toBe(await reference(prefix, secret, id));
      expect(parse(encode(id))).toBe(id);
    });
    await fc.assert(property, { ...seeded, numRuns: 200 });
  });
});

describe('parse', () => {
  it('gives every ID back, whatever was refused before', () => {
    const property = fc.property(anyId, (id) => {
      expectRefusal(`ord_${'0'.repeat(26)}`);
      expect(OrderId.parse(OrderId.encode(id))).toBe(id);
    });
    fc.assert(property, { ...seeded, examples: [[0n], [MAX_ID]] });
  });

  it('refuses every change of one character', () => {
    const characters = [
      ...Array.from({ length: 128 }, (_, code) => String.fromCharCode(code)),
      'İ',
    ];
    for (let place = 0; place < TEXT.length; place++) {
      for (const character of characters.filter((other) => other !== TEXT[place])) {
        expectRefusal(TEXT.slice(0, place) + character + TEXT.slice(place + 1));
      }
    }
  });

  it('refuses any text with a part added, removed or replaced', () => {
    const edit = fc.tuple(fc.nat(30), fc.nat(3), fc.stringMatching(/^[\w \n]{0,3}$/));
    const property = fc.property(anyId, edit, (id, [place, removed, added]) => {
      const text = OrderId.encode(id);
      const changed = text.slice(0, place) + added + text.slice(place + removed);
      fc.pre(changed !== text);
      expectRefusal(changed);
    });
    fc.assert(property, seeded);
  });

  it('refuses the text of another prefix, even under its own, or of another secret', () => {
    const property = fc.property(anyId, anyPrefix, anySecret, (id, prefix, secret) => {
      fc.pre(prefix !== 'ord');
      const foreign = opaqueId({ prefix, secret: SECRET }).encode(id);
      expectRefusal(foreign);
      expectRefusal(foreign.replace(prefix, 'ord'));
      expectRefusal(opaqueId({ prefix: 'ord', secret }).encode(id));
    });
    fc.assert(property, seeded);
  });

  it('refuses a block with any bit set outside the ID', async () => {
    expectRefusal(await reference('ord', SECRET, MAX_ID + 1n));
    for (let bit = 0n; bit < 64n; bit++)
      expectRefusal(await reference('ord', SECRET, ID, 1n << bit));
  });

  it('refuses plain IDs and other values with the same message, which shows no ID', () => {
    const values = [
      ID,
      String(ID),
      7,
      null,
      undefined,
      [TEXT],
      TEXT.toUpperCase(),
      TEXT.repeat(1e5),
    ];
    values.forEach(expectRefusal);
    expect(REFUSAL.message).not.toMatch(/\d{3}/);
  });
});

it('does not quote a value that it cannot encode', () => {
  for (const value of [Number(ID), -ID, ID << 8n, ` ${ID}`, TEXT, undefined]) {
    const error = errorOf(() => OrderId.encode(value as any));
    expect(error.code).toBe('INVALID_ARGUMENT');
    expect(inspect(error)).not.toMatch(/\d{12}/);
  }
});

describe('the options', () => {
  it.each<any>([
    [undefined, 'missing'],
    ['', 'missing'],
    [SECRET.slice(1), 'too short'],
    [Buffer.from(SECRET), 'not text'],
  ])('name a bad secret, and do not show it (%#)', (secret, fault) => {
    const lazy = opaqueId({ prefix: 'ord', secret: () => secret });
    const uses = [
      () => opaqueId({ prefix: 'ord', secret }),
      () => lazy.encode(ID),
      () => lazy.parse('x'),
    ];
    for (const error of uses.map(errorOf)) {
      expect(error.code).toBe('INVALID_OPTION');
      expect(error.message).toContain(`\`secret\` of the opaque ID "ord" is ${String(fault)}`);
      expect(inspect(error)).not.toContain('abcdef');
    }
  });

  it('ask for the secret at first use, until it is there', () => {
    const secret = jest.fn<() => any>().mockReturnValueOnce(undefined).mockReturnValue(SECRET);
    const lazy = opaqueId({ prefix: 'ord', secret });
    expect(secret).not.toHaveBeenCalled();
    expect(() => lazy.encode(ID)).toThrow('missing');
    expect([lazy.encode(ID), lazy.parse(TEXT)]).toEqual([TEXT, ID]);
    expect(secret).toHaveBeenCalledTimes(2);
  });

  it('keep the secret out of logs', () => {
    expect(inspect(OrderId, { showHidden: true, depth: 9 })).not.toContain(SECRET);
  });

  it.each<any>(['', 'Ord', 'ord_', '_ord', 'o1', 'a'.repeat(64), 'ord\n', undefined])(
    'refuse the prefix %p',
    (prefix) => expect(() => opaqueId({ prefix, secret: SECRET })).toThrow('`prefix`'),
  );
});
