import type { MeasureName, Report } from '../results.js';
import { MEASURES } from './measures.js';

/** What a reader must know about this run before trusting its figures. */
export function cautions({ server, results }: Report): string[] {
  const notes: string[] = [];
  if (server.embedded) {
    notes.push(
      'The embedded database has one connection, so several writers take turns on it. Its timings ' +
        'and block reads are untypical of a real server. Set DATABASE_URL to measure one.',
    );
  }
  if (results.every(({ indexBytes }) => indexBytes! < server.sharedBuffersBytes)) {
    notes.push(
      'Every primary key fits in shared buffers, which hides much of the cost of random keys. ' +
        'Raise --rows to see it.',
    );
  }
  if (results.some(({ spread }) => spread.checkpoints?.min === 0)) {
    notes.push(
      'Some tables were filled with no checkpoint beginning. Full-page images follow checkpoints, ' +
        'so those runs wrote less WAL than a long-lived table would.',
    );
  }
  return notes;
}

/** One line for each reason that a measure is null. */
export function gaps({ results }: Report): string[] {
  const byReason = new Map<string, { labels: Set<string>; keys: Set<string> }>();
  for (const { key, unavailable } of results) {
    for (const [name, reason] of Object.entries(unavailable)) {
      const gap = byReason.get(reason) ?? { labels: new Set(), keys: new Set() };
      gap.labels.add(name === 'leafMap' ? 'Leaf map' : MEASURES[name as MeasureName].label);
      gap.keys.add(key);
      byReason.set(reason, gap);
    }
  }
  return [...byReason].map(([reason, { labels, keys }]) => {
    const scope = results.every(({ key }) => keys.has(key)) ? '' : ` for ${[...keys].join(', ')}`;
    return `${[...labels].join(', ')}: n/a${scope} (${reason}).`;
  });
}
