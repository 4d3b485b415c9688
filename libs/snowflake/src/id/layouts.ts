import { invalidLayout, TWITTER } from './layout-spec.js';
import { defineLayout, Layout, type LayoutSpec } from './layout.js';
import { show } from './show.js';
import type { Instant } from './time.js';

/** Skips `defineLayout`, whose check of the epoch would break an import under a wrong clock. */
function preset(spec: Partial<LayoutSpec>): Layout {
  return new Layout({ ...TWITTER, ...spec });
}

const SONYFLAKE = {
  timestampBits: 39,
  workerBits: 16,
  sequenceBits: 8,
  tickMs: 10,
  order: 'sequence-worker',
} as const;

/**
 * The built-in layouts. Each reads and composes IDs with no generator.
 *
 * @example
 * layouts.discord.decode('175928847299117063').timestamp; // 1462015105796
 */
export const layouts = Object.freeze({
  /** The default. bwmarrin/snowflake and Leaf use it too. */
  twitter: preset({}),
  twitterDatacenter: preset({ datacenterBits: 5, workerBits: 5 }),
  godruoyi: preset({ epoch: 1226358000000 }),
  /** Discord's "worker" is `datacenterId` here, and its "process" is `workerId`. */
  discord: preset({ timestampBits: 42, datacenterBits: 5, workerBits: 5, epoch: 1420070400000 }),
  sonyflake: preset({ ...SONYFLAKE, epoch: 1409529600000 }),
  sonyflakeV2: preset({ ...SONYFLAKE, epoch: 1735689600000 }),
  instagram: preset({ workerBits: 13, sequenceBits: 10, epoch: 1314220021721 }),
  mastodon: preset({ timestampBits: 48, workerBits: 0, sequenceBits: 16, epoch: 0 }),
  /** tsid-creator and Hypersistence TSID, with their default of 1,024 nodes. */
  tsid: preset({ timestampBits: 42, epoch: 1577836800000 }),
  /** Every ID fits a JavaScript number: 32 workers, 128 IDs a millisecond each, until 2094. */
  safe53: preset({ workerBits: 5, sequenceBits: 7, epoch: 1735689600000 }),
});

export type LayoutName = keyof typeof layouts;

/** The layout that the options `layout` and `epoch` describe. */
export function resolveLayout(layout: Layout | LayoutName = 'twitter', epoch?: Instant): Layout {
  const given = typeof layout === 'string' ? presetNamed(layout) : layout;
  // A layout from JSON, or from the package's other copy (ESM or CommonJS), is checked and rebuilt.
  const base = given instanceof Layout ? given : defineLayout(given);
  return epoch === undefined ? base : defineLayout(Object.assign({}, base, { epoch }));
}

function presetNamed(name: LayoutName): Layout {
  if (Object.hasOwn(layouts, name)) return layouts[name];
  const names = Object.keys(layouts).join(', ');
  throw invalidLayout(`There is no layout ${show(name)}. Use one of: ${names}`);
}
