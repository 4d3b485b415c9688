import { CLOCK_MARGIN_MS } from '../../lease/safeguards.js';
import { firstIdAt } from '../backdate.js';
import { aheadOfNewIds, refuse } from '../refusals.js';
import { listed } from '../text.js';
import { NOW_MS } from './backdate.js';
import { obstaclesTo } from './obstacles.js';
import { literal, quote } from './quote.js';
import { alter, keyAttributesOf, modify } from './retype.js';
import { type Column, type Move, treePathsOf } from './schema.js';
import type { Work } from './script.js';
import { isNarrow } from './widen.js';

const NO_INSERTS = [
  'After this script, release 1 cannot insert into these tables: it gets "Field doesn\'t have a',
  'default value" until release 2 runs. Have release 2 ready, and choose a quiet time.',
  '',
];

const NOT_STRICT = [
  "This server's sql_mode is not strict, so after this script release 1 would store rows with the",
  'ID 0. Stop release 1 first, or add STRICT_TRANS_TABLES to sql_mode and restart it.',
  '',
];

/**
 * Removes AUTO_INCREMENT, or a default, from each key. The counter jumps past the highest ID, so
 * beside a generator it would give out the very ID that the generator makes next.
 */
export async function switchToGenerator(move: Move): Promise<Work> {
  const { query, keys, moved } = move;
  const pending = keys.filter((key) => key.isCounter || key.default !== null);
  refuse([
    ...moved.filter(isNarrow).map((it) => `${it.fullName} is still ${it.type}. Run widen first.`),
    ...(await obstaclesTo(move, pending)),
  ]);
  const [{ mode }] = await query<{ mode: string }>('SELECT @@global.sql_mode AS mode');
  const groups = pending.map((key) => alter(key.table, [modify(key, keyAttributesOf(move, key))]));
  return {
    notes: listed(
      'The database stops making these keys:',
      pending.map((key) => key.fullName),
    ),
    warnings: [
      ...(mode.includes('STRICT_') ? NO_INSERTS : NOT_STRICT),
      ...listed(
        'Each level of a tree will take 20 characters of its path. See that these are long enough:',
        treePathsOf(move).map(({ fullName, type }) => `${fullName} (${type})`),
      ),
    ],
    tables: pending.map((key) => key.table),
    locks: [],
    checks: keys.map((key) => aheadOfGenerator(move, key)),
    body: [{ title: 'Leave the keys to the app.', groups }],
  };
}

/** A generator with this layout may be at work already, with its clock ahead by the margin. */
function aheadOfGenerator({ request }: Move, { table, name, fullName }: Column): string {
  const limit = firstIdAt(request.layout, `${NOW_MS} + ${CLOCK_MARGIN_MS}`, 'SIGNED');
  const [before, after] = aheadOfNewIds(fullName, '\0').split('\0');
  return `SELECT concat(${literal(before)}, max(${quote(name)}), ${literal(after)})
    FROM ${quote(table)} WHERE ${quote(name)} >= ${limit} HAVING count(*) > 0`;
}
