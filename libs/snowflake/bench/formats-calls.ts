import type { Candidate } from './harness.js';

export const IDS = Array.from(
  { length: 1024 },
  (_, n) => 1808480519873105920n + BigInt(n) * 98765432109n,
);

/** Ns a call. Each result is kept, so that the compiler cannot drop the work. */
export function calling<Value>(
  work: (value: Value) => unknown,
  values: Value[],
  count: number,
): Candidate {
  const kept: unknown[] = values.map(() => '');
  return {
    round() {
      const start = performance.now();
      for (let n = 0; n < count; n++) kept[n & 1023] = work(values[n & 1023]);
      return { value: ((performance.now() - start) * 1e6) / count };
    },
  };
}
