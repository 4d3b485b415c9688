import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { parse } from './encoding.js';
import { defineLayout, type Layout } from './layout.js';
import { layouts, resolveLayout } from './layouts.js';
import { MAX_ID } from './to-id.js';

const seeded = { seed: 5, numRuns: 500 };
const refusal = (code: string, reason: RegExp) =>
  expect.objectContaining({ code, message: expect.stringMatching(reason) });

const anyLayout = fc.oneof(
  fc.constantFrom(...Object.values(layouts)),
  fc
    .record({
      timestampBits: fc.integer({ min: 1, max: 63 }),
      datacenterBits: fc.nat(8),
      workerBits: fc.nat(31),
      sequenceBits: fc.integer({ min: 1, max: 31 }),
      tickMs: fc.constantFrom(1, 7, 10, 1000),
      order: fc.constantFrom('worker-sequence', 'sequence-worker'),
    })
    .filter((it) => it.timestampBits + it.datacenterBits + it.workerBits + it.sequenceBits <= 64)
    .map(defineLayout),
);

describe('compose', () => {
  const timestamp = 1720010330538;

  it('takes any form of time, and 0 for a field that is left out', () => {
    for (const time of [timestamp, new Date(timestamp), '2024-07-03T12:38:50.538Z']) {
      expect(layouts.twitter.compose({ timestamp: time, workerId: 1 })).toBe(1808480519873105920n);
    }
  });

  it.each<any>([
    [{ workerId: 1024 }, /workerId must be an integer from 0 to 1023/],
    [{ workerId: '1' }, /workerId/],
    [{ datacenterId: 1 }, /datacenterId must be an integer from 0 to 0/],
    [{ sequence: 4096 }, /sequence must be an integer from 0 to 4095/],
    [{ sequence: -1 }, /sequence/],
    [{ sequence: 0.5 }, /sequence/],
  ])('refuses %j', (fields, reason) => {
    expect(() => layouts.twitter.compose({ timestamp, ...fields })).toThrow(
      refusal('INVALID_ARGUMENT', reason),
    );
  });

  it.each([layouts.twitter.epoch - 1, layouts.twitter.endsAt, 1720010330, NaN])(
    'refuses the time %p',
    (time) => {
      expect(() => layouts.twitter.compose({ timestamp: time })).toThrow(
        refusal('INVALID_TIME', /runs from 2010-11-04/),
      );
    },
  );
});

describe('decode', () => {
  it.each([
    ['twitter', '1808480519873105920', 1720010330538, 0, 1, 0],
    ['twitterDatacenter', '1808480519873241090', 1720010330538, 1, 2, 2],
    ['godruoyi', '4198402', 1226358000001, 0, 1, 2],
    ['discord', '175928847299117063', 1462015105796, 1, 0, 7],
    ['discord', '1383825041002594303', 1750000000000, 31, 31, 4095],
    ['sonyflake', '571214544442425602', 1750000000120, 0, 258, 7],
    ['sonyflakeV2', '16908291', 1735689600010, 0, 3, 2],
    ['instagram', '8390659', 1314220021722, 0, 2, 3],
    ['mastodon', '114688000000000009', 1750000000000, 0, 0, 9],
    ['safe53', '4355', 1735689600001, 0, 2, 3],
  ] as const)('reads %s %s', (name, id, timestamp, datacenterId, workerId, sequence) => {
    const fields = { timestamp, datacenterId, workerId, sequence };
    expect(layouts[name].decode(id)).toEqual(fields);
    expect(layouts[name].decode(BigInt(id))).toEqual(fields);
  });

  it('reads the examples in the README of tsid-creator', () => {
    const read = (text: string) => layouts.tsid.decode(parse(text, 'crockford'));
    const { timestamp, workerId, sequence } = read('0123456789ABC');
    expect(new Date(timestamp).toISOString()).toBe('2020-04-15T22:31:02.458Z');
    expect(workerId * 4096 + sequence).toBe(305516);
    // Its lists mark where the millisecond changes.
    expect(read('01226N0693HDA').timestamp - read('01226N0640J7T').timestamp).toBe(1);
    const [before, after] = [38352658567418874n, 38352658573940759n];
    expect(layouts.tsid.decode(after).timestamp - layouts.tsid.decode(before).timestamp).toBe(1);
  });

  it('is the reverse of compose on any layout, for bigints and text', () => {
    const cases = anyLayout.chain((layout) =>
      fc.tuple(fc.constant(layout), fc.bigInt(0n, layout.maxId)),
    );
    const property = fc.property(cases, ([layout, id]) => {
      const fields = layout.decode(id);
      expect(layout.compose(fields)).toBe(id);
      expect(layout.decode(String(id))).toEqual(fields);
    });
    fc.assert(property, { ...seeded, numRuns: 3000 });
  });

  it('reads text exactly where the low half rolls over', () => {
    const property = fc.property(fc.bigInt(1n, 2n ** 31n - 1n), (high) => {
      for (const id of [-1n, 0n, 1n].map((step) => (high << 32n) + step)) {
        expect(layouts.twitter.decode(String(id))).toEqual(layouts.twitter.decode(id));
      }
    });
    fc.assert(property, seeded);
  });

  it.each<any>([
    '',
    ' 1',
    '1\n',
    '0x10',
    '-1',
    '1.0',
    '12345678/',
    ':123456789',
    '١٢٣',
    '9223372036854775808',
    '9999999999999999999',
    '18446744073709551617',
    -1n,
    2n ** 63n,
    2n ** 64n + 1n,
    2 ** 60,
    null,
    undefined,
    {},
  ])('refuses %p', (id) => {
    for (const layout of [layouts.twitter, layouts.discord]) {
      expect(() => layout.decode(id)).toThrow(refusal('INVALID_ID', /is not an ID/));
    }
  });

  it('refuses an ID that the layout cannot have made', () => {
    expect(() => layouts.safe53.decode(2n ** 53n)).toThrow(/from 0 to 9007199254740991/);
  });
});

describe('the end of a layout', () => {
  it.each([
    ['twitter', '2080-07-10T17:30:30.209Z', 41],
    ['discord', '2084-09-06T15:47:35.552Z', 41],
    ['instagram', '2046-06-27T17:00:49.497Z', 40],
    ['mastodon', '6429-10-17T02:45:55.328Z', 47],
    ['sonyflake', '2188-11-16T03:28:58.880Z', 39],
  ] as const)('of %s is %s, at 2^63', (name, end, usableBits) => {
    expect(layouts[name].endsAt.toISOString()).toBe(end);
    expect(layouts[name].lastTick).toBe(2 ** usableBits - 1);
    expect(layouts[name].maxId).toBe(MAX_ID);
  });

  it('keeps safe53 within a number', () => {
    expect(layouts.safe53.maxId).toBe(BigInt(Number.MAX_SAFE_INTEGER));
    expect(layouts.safe53.endsAt.getUTCFullYear()).toBe(2094);
  });

  it('is a valid date and below 2^63 on any layout', () => {
    const property = fc.property(anyLayout, (layout) => {
      expect(layout.maxId <= MAX_ID).toBe(true);
      expect(layout.decode(layout.maxId).timestamp + layout.tickMs).toBe(layout.endsAt.getTime());
    });
    fc.assert(property, seeded);
  });
});

describe('minIdAt and maxIdAt', () => {
  it('bound a millisecond', () => {
    expect(layouts.twitter.minIdAt('2024-07-03T12:38:50.538Z')).toBe(1808480519873101824n);
    expect(layouts.twitter.maxIdAt(1720010330538)).toBe(1808480519877296127n);
  });

  it('select exactly the IDs of a period, also outside the life of the layout', () => {
    const cases = anyLayout.chain((layout) =>
      fc.tuple(
        fc.constant(layout),
        fc.bigInt(0n, layout.maxId - 1n),
        fc.date({ noInvalidDate: true }),
        fc.integer({ min: -20, max: 0 }),
      ),
    );
    const property = fc.property(cases, ([layout, id, far, offset]) => {
      const { timestamp } = layout.decode(id);
      for (const time of [far, new Date(timestamp + layout.tickMs + offset)]) {
        expect(id >= layout.minIdAt(time)).toBe(timestamp + layout.tickMs > time.getTime());
        expect(id <= layout.maxIdAt(time)).toBe(timestamp <= time.getTime());
      }
    });
    fc.assert(property, { ...seeded, numRuns: 2000 });
  });

  it('stay within a Postgres bigint', () => {
    const bounds = (layout: Layout, time: string) => [layout.minIdAt(time), layout.maxIdAt(time)];
    expect(bounds(layouts.twitter, '2000-01-01')).toEqual([0n, -1n]);
    expect(bounds(layouts.discord, '2100-01-01')).toEqual([MAX_ID, MAX_ID]);
    expect(bounds(layouts.safe53, '2100-01-01')).toEqual([2n ** 53n, 2n ** 53n - 1n]);
  });
});

describe('defineLayout', () => {
  it('takes what is left out from twitter', () => {
    const layout = defineLayout({ workerBits: 8, sequenceBits: 14, tickMs: undefined });
    expect(layout).toMatchObject({ timestampBits: 41, tickMs: 1, epoch: 1288834974657 });
    expect(layout.decode(1808480519873118209n)).toMatchObject({ workerId: 1, sequence: 1 });
  });

  it.each([1577836800000, '1577836800000', '2020-01-01', new Date('2020-01-01')])(
    'reads the epoch %p',
    (epoch) => expect(defineLayout({ epoch }).epoch).toBe(1577836800000),
  );

  it.each<[any, RegExp]>([
    [{ epoch: 1577836800 }, /epoch.*seconds/],
    [{ epoch: new Date(1577836800) }, /epoch.*seconds/],
    [{ epoch: '2999-01-01' }, /epoch.*future/],
    [{ epoch: '2020-01-01T00:00' }, /epoch.*no time zone/],
    [{ epoch: null }, /epoch.*not a time/],
    [{ workerBits: 12 }, /65 bits/],
    [{ workerBits: -1 }, /workerBits must be an integer from 0 to 31/],
    [{ sequenceBits: 0 }, /sequenceBits/],
    [{ timestampBits: '41' }, /timestampBits/],
    [{ tickMs: 0.5 }, /tickMs/],
    [{ order: 'up' }, /order must be/],
    [{ machineBits: 4 }, /no field "machineBits"/],
    [null, /is an object/],
  ])('refuses %p', (options, reason) => {
    expect(() => defineLayout(options)).toThrow(refusal('INVALID_LAYOUT', reason));
  });
});

describe('resolveLayout', () => {
  it('takes nothing, a name, a layout or its JSON', () => {
    expect(resolveLayout(undefined)).toBe(layouts.twitter);
    expect(resolveLayout('discord')).toBe(layouts.discord);
    for (const layout of Object.values(layouts)) {
      expect(resolveLayout(JSON.parse(JSON.stringify(layout)))).toEqual(layout);
    }
  });

  it('replaces the epoch', () => {
    expect(resolveLayout('sonyflake', 0)).toMatchObject({ epoch: 0, tickMs: 10, workerBits: 16 });
    expect(() => resolveLayout('twitter', 1288834974)).toThrow(/seconds/);
  });

  it.each<any>(['twiter', 'toString', ''])('refuses the name %p', (name) => {
    expect(() => resolveLayout(name)).toThrow(refusal('INVALID_LAYOUT', /one of: twitter, /));
  });
});
