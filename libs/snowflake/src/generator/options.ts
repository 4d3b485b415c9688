import { invalidArgument, invalidOption, SnowflakeError } from '../id/error.js';
import type { Layout } from '../id/layout.js';
import { type LayoutName, resolveLayout } from '../id/layouts.js';
import { show } from '../id/show.js';
import type { Instant } from '../id/time.js';
import { checkStore } from '../lease/check-store.js';
import { isLocal } from '../lease/local-access.js';
import { checkNamespace, DEFAULT_NAMESPACE } from '../lease/namespace.js';
import { highestWorkerId, type LeaseSettings, type PoolSettings } from '../lease/settings.js';
import type { LeaseStore } from '../lease/store.js';
import { localRecord, localStore } from '../stores/local/store.js';

export interface SnowflakeOptions {
  /** Claim this worker ID and no other. Default: any free one. */
  workerId?: number;
  /** This generator's datacenter. With no `layout`, selects 5 datacenter bits and 5 worker bits. */
  datacenterId?: number;
  /** Where leases are kept. Default: the app's database, or local files if `workerId` is given. */
  store?: LeaseStore;
  /** IDs are unique among generators that share a store and a namespace. Default: `'default'`. */
  namespace?: string;
  /**
   * The lowest and highest worker ID to claim. Default: all. The layout's highest worker ID is kept
   * for `next_id()`, unless the range has no other.
   */
  workerIdRange?: readonly [min: number, max: number];
  /** How long a lease lasts unless it is renewed. Default: 60,000, or 10,000 with `workerId`. */
  leaseMs?: number;
  /**
   * Hold a worker ID only while IDs are needed: from the first insert or `nextIdsAsync` until a
   * whole lease has passed with none. Default: false.
   */
  lazy?: boolean;
  /**
   * The local store's folder for a fixed `workerId`. It is also read when that worker ID moves to
   * another store. Default: the user's state folder.
   */
  stateDir?: string;
  /** Default: `'twitter'`. */
  layout?: Layout | LayoutName;
  /** Default: the layout's own. */
  epoch?: Instant;
  /** What to do when the clock goes back. Default: `'tiered'`. */
  clockRollback?: 'tiered' | 'throw' | 'wait';
  /** The longest wait under `clockRollback: 'wait'`. Default: 1,000. */
  maxWaitMs?: number;
  /**
   * Where each tick's sequence starts. `'random'` spreads light traffic evenly over `id % n`
   * shards. Default: `'zero'`.
   */
  sequenceStart?: 'zero' | 'random';
}

/** @internal */
export type Settings = LeaseSettings &
  Required<Pick<SnowflakeOptions, 'clockRollback' | 'maxWaitMs' | 'sequenceStart'>>;

const OPTION_NAMES: readonly (keyof SnowflakeOptions)[] = [
  'workerId',
  'datacenterId',
  'store',
  'namespace',
  'workerIdRange',
  'leaseMs',
  'lazy',
  'stateDir',
  'layout',
  'epoch',
  'clockRollback',
  'maxWaitMs',
  'sequenceStart',
];

const DAY_MS = 86_400_000;
const MAX_COUNT = 10_000_000;

/** @internal */
export function resolveOptions(options: SnowflakeOptions): Settings {
  const poolSettings = resolvePoolSettings(options);
  const { leaseMs = options.workerId === undefined ? 60_000 : 10_000, maxWaitMs = 1000 } = options;
  return {
    ...poolSettings,
    leaseMs: integer('leaseMs', leaseMs, 1000, DAY_MS),
    lazy: oneOf('lazy', options.lazy, [false, true]),
    maxWaitMs: integer('maxWaitMs', maxWaitMs, 0, 60_000),
    clockRollback: oneOf('clockRollback', options.clockRollback, ['tiered', 'throw', 'wait']),
    sequenceStart: oneOf('sequenceStart', options.sequenceStart, ['zero', 'random']),
    ...resolveStores(options, poolSettings),
  };
}

/** @internal */
export function resolvePoolSettings(options: SnowflakeOptions): PoolSettings {
  checkNames(options);
  const { datacenterId, namespace = DEFAULT_NAMESPACE } = options;
  const layout = layoutOf(options);
  return {
    layout,
    namespace: checkNamespace(namespace),
    datacenterId: integer('datacenterId', datacenterId ?? 0, 0, 2 ** layout.datacenterBits - 1),
    pool: resolvePool(options, layout),
  };
}

/** @internal */
export function layoutOf({ layout, epoch, datacenterId }: SnowflakeOptions): Layout {
  const implied = datacenterId === undefined ? undefined : 'twitterDatacenter';
  return resolveLayout(layout ?? implied, epoch);
}

/** @internal */
export function checkCount(count: number): void {
  integer('count', count, 0, MAX_COUNT, invalidArgument);
}

function checkNames(options: SnowflakeOptions): void {
  if (typeof options !== 'object' || options === null) {
    throw invalidOption('The options must be an object, such as { workerId: 1 }.');
  }
  const known: readonly string[] = OPTION_NAMES;
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (!unknown) return;
  throw invalidOption(`Unknown option "${unknown}". The options: ${known.join(', ')}.`);
}

function resolvePool(options: SnowflakeOptions, layout: Layout): readonly [number, number] {
  const highest = highestWorkerId(layout);
  const { workerId, workerIdRange: range = [0, highest] } = options;
  if (!Array.isArray(range) || range.length !== 2) {
    throw invalidOption(`workerIdRange must be [min, max], within 0 to ${highest}.`);
  }
  const min = integer("workerIdRange's min", range[0], 0, highest);
  const max = integer("workerIdRange's max", range[1], min, highest);
  return workerId === undefined ? [min, max] : [integer('workerId', workerId, min, max), workerId];
}

function resolveStores(
  { store, workerId, stateDir }: SnowflakeOptions,
  { namespace }: PoolSettings,
): Pick<LeaseSettings, 'store' | 'localRecord'> {
  if (store !== undefined) {
    checkStore(store);
    if (workerId === undefined || isLocal(store)) return { store };
    return { store, localRecord: (key) => localRecord(stateDir, namespace, key) };
  }
  if (workerId !== undefined) return { store: localStore({ stateDir }) };
  throw new SnowflakeError(
    'NO_STORE',
    'There is nowhere to lease a worker ID from. Pass a store (postgresStore, mysqlStore, ' +
      'etcdStore, zookeeperStore, or localStore for one host), or give the Nest app a TypeORM ' +
      'DataSource on Postgres, MySQL or MariaDB. A workerId also works with neither, but nothing ' +
      'can then stop another host or container from using it and issuing the same IDs.',
  );
}

function integer(
  name: string,
  value: number,
  min: number,
  max: number,
  invalid = invalidOption,
): number {
  if (Number.isInteger(value) && value >= min && value <= max) return value;
  throw invalid(`${name} must be a whole number from ${min} to ${max}, not ${show(value)}.`);
}

/** The first choice is the default. */
function oneOf<const T>(name: string, value: T | undefined, choices: T[]): T {
  if (value === undefined) return choices[0];
  if (choices.includes(value)) return value;
  throw invalidOption(
    `${name} must be one of ${choices.map(show).join(', ')}, not ${show(value)}.`,
  );
}
