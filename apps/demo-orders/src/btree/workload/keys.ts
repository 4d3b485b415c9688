import { randomInt } from 'node:crypto';
import { createGenerator, localStore } from 'nestjs-snowflake-id/core';
import { v4, v7 } from 'uuid';

/** One writer's own generator. */
export interface KeySource {
  next(): string;
  close?(): Promise<void>;
}

export interface KeyKind {
  name: string;
  sqlType: 'bigint' | 'uuid' | 'text';
  /** Whether later rows have higher keys. */
  ordered: boolean;
  /** Absent when the server makes the keys. */
  openSource?: (stateDir: string) => KeySource | Promise<KeySource>;
}

export const KEY_KINDS: KeyKind[] = [
  { name: 'snowflake', sqlType: 'bigint', ordered: true, openSource: snowflakeSource },
  { name: 'uuidv4', sqlType: 'uuid', ordered: false, openSource: () => ({ next: v4 }) },
  { name: 'uuidv7', sqlType: 'uuid', ordered: true, openSource: uuidv7Source },
  { name: 'uuidv4-text', sqlType: 'text', ordered: false, openSource: () => ({ next: v4 }) },
  { name: 'identity', sqlType: 'bigint', ordered: true },
];

/** Leases from files, since a lease table would stay behind in the measured database. */
async function snowflakeSource(stateDir: string): Promise<KeySource> {
  const generator = await createGenerator({ store: localStore({ stateDir }) });
  return { next: () => generator.nextString(), close: () => generator.close() };
}

/**
 * Plain `v7()` counts up from a random start in each millisecond, with one counter for the whole
 * process. Writers stand for separate processes, so each keeps such a counter of its own.
 */
function uuidv7Source(): KeySource {
  let msecs = 0;
  let seq = 0;
  return {
    next(): string {
      const now = Date.now();
      seq = now > msecs ? randomInt(2 ** 31) : seq + 1;
      msecs = Math.max(now, msecs);
      return v7({ msecs, seq });
    },
  };
}
