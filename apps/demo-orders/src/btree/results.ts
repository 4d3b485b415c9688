import { type Reading, Unavailable } from './measures/attempt.js';
import type { LeafMap } from './measures/leaf-map.js';
import type { Server } from './measures/server.js';
import { median } from './median.js';

export const BATCH_MEASURES = [
  // Counts only the time spent waiting for the database.
  'rowsPerSecond',
  // From sending a batch to its commit.
  'batchP50Ms',
  'batchP99Ms',
  // The client's time to make one key as text.
  'keyNanoseconds',
  // The server's time to select the newest 1,000 rows. With random keys it must scan the table.
  'newestRowsMs',
  // These five describe the primary key. Fragmentation is the share of leaves whose next leaf
  // lies earlier in the file.
  'indexBytes',
  'treeDepth',
  'leafFillPercent',
  'fragmentationPercent',
  'pageSplits',
  // The index on the customer.
  'secondaryIndexBytes',
  'tableBytes',
  // From EXPLAIN on every insert, so without commit records or other sessions' WAL.
  'walBytes',
  // After a checkpoint, a page's first change logs all of it. Compare these beside `checkpoints`.
  'fullPageImages',
  'checkpoints',
  // Blocks that were not in shared buffers, though the operating system's cache may have had them.
  'indexBlocksRead',
] as const;

export const ORDER_MEASURES = [
  // Includes TypeORM's time and the making of keys.
  'ordersPerSecond',
  'orderP50Ms',
  'orderP99Ms',
  // The fill of the leaves that the trial changed, less the last, which is still filling.
  'ordersKeyFillPercent',
  'itemsKeyFillPercent',
  'itemsByOrderFillPercent',
  // These three are sums over the three indexes.
  'leavesChanged',
  'leafSplits',
  'indexGrowthBytes',
  // Before the trial. Compare it with shared_buffers.
  'smallestIndexBytes',
  // What the whole server wrote during the trial, so other sessions add to these two.
  'walBytes',
  'fullPageImages',
  'checkpoints',
  'indexBlocksRead',
] as const;

export type BatchMeasureName = (typeof BATCH_MEASURES)[number];
export type OrderMeasureName = (typeof ORDER_MEASURES)[number];
export type MeasureName = BatchMeasureName | OrderMeasureName;

/** One run of one case. */
export interface Trial<Name extends MeasureName> {
  measures: Record<Name, Reading<number>>;
  leafMap: Reading<LeafMap>;
}

/** The repeats of one case. Each measure is their median. */
export type Summary<Name extends MeasureName> = Record<Name, number | null> & {
  spread: Partial<Record<MeasureName, { min: number; max: number }>>;
  /** The reason for each null. */
  unavailable: Partial<Record<MeasureName | 'leafMap', string>>;
  /** From the first repeat. */
  leafMap: LeafMap | null;
};

/** The insert rate between the previous point and the moment when the table had `rows` rows. */
export interface ThroughputPoint {
  rows: number;
  rowsPerSecond: number;
}

export interface BatchResult extends Summary<BatchMeasureName> {
  key: string;
  writers: number;
  rows: number;
  throughput: ThroughputPoint[];
}

export interface OrderResult extends Summary<OrderMeasureName> {
  key: string;
  writers: number;
  clockSkewMs: number;
}

/** A result of either workload. */
export type Result = (BatchResult | OrderResult) & Partial<Record<MeasureName, number | null>>;

export interface OrdersReport {
  prefilledOrders: number;
  measuredOrders: number;
  results: OrderResult[];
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
  /** The batches workload. Empty if it was left out. */
  results: BatchResult[];
  /** The orders workload. Null if it was left out. */
  orders: OrdersReport | null;
}

export function summarize<Name extends MeasureName>(
  names: readonly Name[],
  trials: Trial<Name>[],
): Summary<Name> {
  const [{ leafMap }] = trials;
  const medians = {} as Record<Name, number | null>;
  const spread: Result['spread'] = {};
  const unavailable: Result['unavailable'] = {};

  for (const name of names) {
    const readings = trials.map((trial): Reading<number> => trial.measures[name]);
    const values = readings.filter((reading) => typeof reading === 'number');
    const missing = readings.find((reading) => reading instanceof Unavailable);
    medians[name] = missing ? null : median(values);
    if (missing) unavailable[name] = missing.reason;
    else spread[name] = { min: Math.min(...values), max: Math.max(...values) };
  }
  if (leafMap instanceof Unavailable) unavailable.leafMap = leafMap.reason;

  return {
    ...medians,
    spread,
    unavailable,
    leafMap: leafMap instanceof Unavailable ? null : leafMap,
  };
}
