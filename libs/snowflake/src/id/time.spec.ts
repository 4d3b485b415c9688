import { expect, it } from '@jest/globals';
import { toUnixMs } from './time.js';

it.each([
  1720010330538,
  1720010330538.9,
  new Date(1720010330538),
  '1720010330538',
  ' 2024-07-03T12:38:50.538Z\r\n',
  '2024-07-03t12:38:50,538z',
  '2024-07-03 12:38:50.538999+00',
  '2024-07-03 12:38:50.538 UTC',
  '2024-07-03T18:08:50.538+05:30',
  '2024/7/3 5:38:50.538 -0700',
])('reads %p', (time) => expect(toUnixMs(time)).toBe(1720010330538));

it('reads a date alone as midnight UTC, and 0 as 1970', () => {
  expect(toUnixMs('2024-02-29')).toBe(Date.UTC(2024, 1, 29));
  expect(toUnixMs('2024-02-29T01:02Z')).toBe(Date.UTC(2024, 1, 29, 1, 2));
  expect(toUnixMs(0)).toBe(0);
});

it.each<[any, RegExp]>([
  ['2024-07-03T12:38:50', /no time zone/],
  ['2024-07-03 12:38', /no time zone/],
  ['01/02/2024', /day or the month/],
  ['1.2.24', /day or the month/],
  ['2024-02-30', /does not exist/],
  ['2023-02-29T00:00Z', /does not exist/],
  ['2024-13-01', /does not exist/],
  ['2024-07-03T25:00Z', /does not exist/],
  ['2024-07-03T12:00+25:00', /does not exist/],
  [1720010330, /seconds by 1000/],
  ['1720010330.538', /seconds by 1000/],
  ['20240703', /write a date as/],
  ['20240703123850', /known form/],
  [1720010330538000, /microseconds/],
  [NaN, /out of range/],
  ['', /known form/],
  ['yesterday', /known form/],
  [new Date(NaN), /Date is invalid/],
  [undefined, /not a time/],
  [1720010330538n, /not a time/],
])('refuses %p', (time, reason) => {
  expect(() => toUnixMs(time)).toThrow(
    expect.objectContaining({ code: 'INVALID_TIME', message: expect.stringMatching(reason) }),
  );
});
