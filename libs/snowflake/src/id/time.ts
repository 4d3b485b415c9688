import { SnowflakeError } from './error.js';
import { show } from './show.js';

/** Unix milliseconds, a `Date`, or ISO 8601 text. A date with no time is midnight UTC. */
export type Instant = number | Date | string;

/** The last instant that a `Date` can hold. */
export const MAX_UNIX_MS = 8.64e15;

const ISO_8601 =
  /^(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[T ](\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)? ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?)?$/i;
const EXAMPLES = '2024-07-03, 2024-07-03T12:38:50Z or Unix milliseconds';

/** Reads a time, and refuses one that could mean two instants. */
export function toUnixMs(time: Instant): number {
  if (typeof time === 'number') return fromNumber(time);
  if (typeof time === 'string') return fromText(time.trim());
  // `instanceof` would fail for a Date from another realm, or one made before fake timers began.
  if (Object.prototype.toString.call(time) !== '[object Date]') {
    throw invalidTime(time, `is not a time. Give a Date, ${EXAMPLES}`);
  }
  if (!Number.isNaN(time.getTime())) return time.getTime();
  throw new SnowflakeError('INVALID_TIME', 'The Date is invalid. Check what it was made from.');
}

/** Whether this is probably Unix seconds. As milliseconds, it would be before April 1973. */
export function looksLikeSeconds(unixMs: number): boolean {
  return unixMs > 0 && unixMs < 1e11;
}

function fromNumber(time: number): number {
  if (looksLikeSeconds(time)) {
    throw invalidTime(
      time,
      'is too small for Unix milliseconds. Multiply seconds by 1000, or write a date as 2024-07-03',
    );
  }
  if (Math.abs(time) < 1e15) return Math.floor(time);
  throw invalidTime(time, 'is out of range for Unix milliseconds. Divide microseconds by 1000');
}

function fromText(text: string): number {
  // At most 13 digits. As Unix ms, 14 would be after the year 2286, so such text is more likely a
  // date and time like 20240703123850.
  if (/^\d{1,13}(\.\d{1,9})?$/.test(text)) return fromNumber(Number(text));
  const match = ISO_8601.exec(text);
  if (match) return fromIso(match);
  if (/^\d\d?[-/.]\d\d?[-/.]\d\d/.test(text)) {
    throw invalidTime(
      text,
      'is ambiguous: the day or the month could come first. Write it as year-month-day, like 2024-07-03',
    );
  }
  throw invalidTime(text, `is not a time in a known form. Write it as ${EXAMPLES}`);
}

function fromIso(match: RegExpExecArray): number {
  const [text, year, month, day, hour, minute, second, fraction = '', zone] = match;
  if (hour !== undefined && zone === undefined) {
    throw invalidTime(
      text,
      'is ambiguous: it has no time zone. Add Z for UTC, or an offset like +02:00',
    );
  }
  const date = [year, month, day].map(twoDigits).join('-');
  const clock = [hour, minute, second].map(twoDigits).join(':');
  const utc = `${date}T${clock}.${fraction.padEnd(3, '0').slice(0, 3)}Z`;
  const unixMs = Date.parse(utc.replace('Z', offsetOf(zone)));
  // Date turns 30 February into a day in March, so only a round trip shows that the day exists.
  if (new Date(utc).toJSON() === utc && !Number.isNaN(unixMs)) return unixMs;
  throw invalidTime(text, 'does not exist. Check the month, the day, the time and the offset');
}

function twoDigits(part: string | undefined): string {
  return (part ?? '').padStart(2, '0');
}

function offsetOf(zone = 'Z'): string {
  if (!/^[+-]/.test(zone)) return 'Z';
  return `${zone.slice(0, 3)}:${zone.length > 3 ? zone.slice(-2) : '00'}`;
}

function invalidTime(time: unknown, fault: string): SnowflakeError {
  return new SnowflakeError('INVALID_TIME', `${show(time)} ${fault}.`);
}
