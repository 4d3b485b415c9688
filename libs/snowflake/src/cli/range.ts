import { SnowflakeError } from '../id/error.js';
import { toUnixMs } from '../id/time.js';
import { alignColumns, type Format, print } from './output.js';

/** Prints the bounds of a period that includes both of its ends. */
export async function range(ends: string[], { layout, json }: Format): Promise<void> {
  const [start, end] = ends.map((time) => new Date(toUnixMs(time)));
  const [from, to] = [start, end].map((date) => date.toISOString());
  if (start > end) {
    throw new SnowflakeError('INVALID_TIME', `--from ${from} is after --to ${to}. Swap them.`);
  }
  const minId = String(layout.minIdAt(start));
  const maxId = String(layout.maxIdAt(end));
  if (json) return print([JSON.stringify({ from, to, minId, maxId })]);
  return print(
    alignColumns([
      ['from', from, 'minId', minId],
      ['to', to, 'maxId', maxId],
    ]),
  );
}
