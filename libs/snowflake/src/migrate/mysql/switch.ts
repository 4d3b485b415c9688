import { createHash } from 'node:crypto';
import { CLOCK_MARGIN_MS } from '../../lease/safeguards.js';
import { firstIdAt } from '../backdate.js';
import { aheadOfNewIds, refuse } from '../refusals.js';
import { listed } from '../text.js';
import { NOW_MS } from './backdate.js';
import { obstaclesTo } from './obstacles.js';
import { inCatalogue, literal, quote } from './quote.js';
import { rehearse } from './rehearsal.js';
import { keyAttributesOf, modify } from './retype.js';
import { type Column, type Move, treePathsOf } from './schema.js';
import type { Work } from './script.js';
import { alter, apply, type Change } from './statements.js';
import { isNarrow } from './widen.js';

const NO_INSERTS = [
  'After this script, release 1 cannot insert into these tables: it gets "Field doesn\'t have a',
  'default value", or a failed check, until release 2 runs. Have that ready, and choose a quiet time.',
  '',
];

const MAX_NAME_LENGTH = 64;

/**
 * Removes AUTO_INCREMENT, or a default, from each key. The counter jumps past the highest ID, so
 * beside a generator it would give out the very ID that the generator makes next.
 */
export async function switchToGenerator(move: Move): Promise<Work> {
  const { keys, moved } = move;
  const pending = keys.filter((key) => key.isCounter || key.default !== null);
  refuse([
    ...moved.filter(isNarrow).map((it) => `${it.fullName} is still ${it.type}. Run widen first.`),
    ...(await obstaclesTo(move, pending)),
  ]);
  const changes = pending.map((key) => leaveToApp(move, key));
  return {
    notes: listed(
      'The database stops making these keys:',
      pending.map((key) => key.fullName),
    ),
    warnings: [
      ...NO_INSERTS,
      ...listed(
        'Each level of a tree will take 20 characters of its path. See that these are long enough:',
        treePathsOf(move).map(({ fullName, type }) => `${fullName} (${type})`),
      ),
    ],
    tables: pending.map((key) => key.table),
    locks: [],
    checks: keys.map((key) => aheadOfGenerator(move, key)),
    rehearsal: rehearse(changes.map(([usual]) => usual)),
    body: [{ title: 'Leave the keys to the app.', groups: changes.flat().map(apply) }],
  };
}

/**
 * Without a strict sql_mode, an insert with no key would store the ID 0, so a check refuses that.
 * The second change is for a table that has a row 0 already, where the primary key refuses another.
 */
function leaveToApp(move: Move, key: Column): Change[] {
  const { table, name } = key;
  const plain = modify(key, keyAttributesOf(move, key));
  const notZero = `CHECK (${quote(name)} <> 0)`;
  const hasZero = `EXISTS (SELECT 1 FROM ${quote(table)} WHERE ${quote(name)} = 0)`;
  if (move.isMariaDb) {
    // A column can have one check of its own. Any other kind would make MariaDB copy the table.
    const checked = plain.includes(' CHECK (') ? plain : `${plain} ${notZero}`;
    return [alter(table, [checked], `NOT ${hasZero}`), alter(table, [plain], hasZero)];
  }
  const constraint_name = checkNameOf(table);
  const add = `ADD CONSTRAINT ${quote(constraint_name)} ${notZero}`;
  const isPending = `NOT ${inCatalogue('table_constraints', { table_name: table, constraint_name })}`;
  return [
    alter(table, [plain, add], `${isPending} AND NOT ${hasZero}`),
    // The guide's way back drops the check by its name, so it is there in either case.
    alter(table, [plain, `${add} NOT ENFORCED`], `${isPending} AND ${hasZero}`),
  ];
}

function checkNameOf(table: string): string {
  const name = `${table}_id_not_0`;
  if (name.length <= MAX_NAME_LENGTH) return name;
  return `${createHash('sha1').update(table).digest('hex')}_id_not_0`;
}

/** A generator with this layout may be at work already, with its clock ahead by the margin. */
function aheadOfGenerator({ request }: Move, { table, name, fullName }: Column): string {
  const limit = firstIdAt(request.layout, `${NOW_MS} + ${CLOCK_MARGIN_MS}`, 'SIGNED');
  const [before, after] = aheadOfNewIds(fullName, '\0').split('\0');
  return `SELECT concat(${literal(before)}, max(${quote(name)}), ${literal(after)})
    FROM ${quote(table)} WHERE ${quote(name)} >= ${limit} HAVING count(*) > 0`;
}
