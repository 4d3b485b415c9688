import { type Reading, Unavailable } from './measures/attempt.js';
import type { LeafMap } from './measures/leaf-map.js';
import type { Server } from './measures/server.js';
import { median } from './median.js';

export const MEASURE_NAMES = [
  'rowsPerSecond',
  'batchP50Ms',
  'batchP99Ms',
  'keyNanoseconds',
  'newestRowsMs',
  'indexBytes',
  'treeDepth',
  'leafFillPercent',
  'fragmentationPercent',
  'pageSplits',
  'secondaryIndexBytes',
  'tableBytes',
  'walBytes',
  'fullPageImages',
  'checkpoints',
  'indexBlocksRead',
] as const;

export type MeasureName = (typeof MEASURE_NAMES)[number];

/** The rate since the previous point, when the table had grown to `rows`. */
export interface ThroughputPoint {
  rows: number;
  rowsPerSecond: number;
}

/** One table, filled once. */
export interface Trial {
  key: string;
  writers: number;
  rows: number;
  measures: Record<MeasureName, Reading<number>>;
  throughput: ThroughputPoint[];
  leafMap: Reading<LeafMap>;
}

/** The repeats of one key and writer count. Each measure is their median. */
export interface Result extends Record<MeasureName, number | null> {
  key: string;
  writers: number;
  rows: number;
  spread: Partial<Record<MeasureName, { min: number; max: number }>>;
  /** The reason for each null. */
  unavailable: Partial<Record<MeasureName | 'leafMap', string>>;
  throughput: ThroughputPoint[];
  /** From the first repeat. */
  leafMap: LeafMap | null;
}

/** The content of results.json. */
export interface Report {
  startedAt: string;
  seconds: number;
  rows: number;
  writers: number[];
  repeats: number;
  batchRows: number;
  server: Server & { embedded: boolean };
  /** `peakMemoryBytes` is this process's peak resident size when the last trial ended. */
  client: { node: string; platform: string; cores: number; peakMemoryBytes: number };
  results: Result[];
}

export function summarize(trials: Trial[]): Result {
  const [{ key, writers, rows, throughput, leafMap }] = trials;
  const medians = {} as Record<MeasureName, number | null>;
  const spread: Result['spread'] = {};
  const unavailable: Result['unavailable'] = {};

  for (const name of MEASURE_NAMES) {
    const readings = trials.map((trial) => trial.measures[name]);
    const values = readings.filter((reading) => typeof reading === 'number');
    const missing = readings.find((reading) => reading instanceof Unavailable);
    medians[name] = missing ? null : median(values);
    if (missing) unavailable[name] = missing.reason;
    else spread[name] = { min: Math.min(...values), max: Math.max(...values) };
  }
  if (leafMap instanceof Unavailable) unavailable.leafMap = leafMap.reason;

  return {
    key,
    writers,
    rows,
    ...medians,
    spread,
    unavailable,
    throughput: throughput.map((point, index) => ({
      rows: point.rows,
      rowsPerSecond: median(trials.map((trial) => trial.throughput[index].rowsPerSecond)),
    })),
    leafMap: leafMap instanceof Unavailable ? null : leafMap,
  };
}
