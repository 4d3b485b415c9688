import { SnowflakeError } from '../../id/error.js';
import { layoutRecord } from '../../lease/records.js';
import { literal } from '../../stores/postgres/statements.js';
import { listed } from '../text.js';
import { backdate, NEW_ID_OF, NEW_IDS } from './backdate.js';
import { type Column, withRelatives } from './columns.js';
import type { Move } from './move.js';
import { checkNextId, INSTALLED_LAYOUT, NEXT_ID } from './next-id-default.js';
import { retype } from './retype.js';
import { rowTimes } from './row-times.js';
import type { Work } from './script.js';
import { paragraph } from './text.js';
import { CREATE_NEW_PATH, DROP_NEW_PATH, newPath, treePathsOf } from './tree-paths.js';

/** TypeORM stores a plain `string` property as varchar, so keys and references are often text. */
export const UUID_TYPES = ['uuid', 'text', 'character varying', 'character'];

const TALLIES = 'pg_temp.snowflake_tallies';

const SUBSCRIBED = `
SELECT format('%s is filled by a subscription, so its IDs must come from the publisher.', srrelid::regclass) AS reason
FROM pg_subscription_rel WHERE srrelid = ANY ($1)`;

/** Replaces each UUID key and its references with backdated IDs. */
export async function rekey(move: Move): Promise<Work> {
  const { query, request, keys, moved, all } = move;
  const times = await rowTimes(move);
  const checks = [await checkNextId(query, keys), await checkLayout(move)];
  const own = moved.filter((column) => !column.isInherited);
  const paths = treePathsOf(move);
  const hasPaths = paths.length > 0;

  const work = await retype(move, {
    changed: [...moved, ...paths],
    reasons: await reasonsToRefuse(move),
    clauses: (column) =>
      paths.includes(column)
        ? [newPath(column)]
        : [
            ...(keys.includes(column)
              ? [`ALTER COLUMN legacy_id TYPE uuid USING ${column.name}::uuid`]
              : []),
            `ALTER COLUMN ${column.name} TYPE bigint USING ${NEW_ID_OF}(${column.name}::uuid, ${literal(column.fullName)})`,
          ],
    before: [
      ...checks,
      ...backdate(request.layout, times),
      ...(hasPaths ? [CREATE_NEW_PATH] : []),
      ...paragraph('Count the rows and add up the references, to compare them at the end.', [
        `CREATE TABLE ${TALLIES} AS\n${own.map(tallyBefore).join('\nUNION ALL ')}`,
      ]),
      ...paragraph(
        'Make room for the UUIDs.',
        keys.map(
          ({ table, name }) =>
            `ALTER TABLE ${table} ADD COLUMN legacy_id uuid, ALTER COLUMN ${name} DROP DEFAULT`,
        ),
      ),
    ],
    after: [
      ...(hasPaths ? [DROP_NEW_PATH] : []),
      ...paragraph(
        'New rows get new IDs, and old ones can still be found by their UUID.',
        keys.flatMap((key) => [
          `ALTER TABLE ${key.table} ALTER COLUMN ${key.name} SET DEFAULT ${NEXT_ID}`,
          `ALTER TABLE ${key.table} ADD UNIQUE (${legacyKeyOf(key, all)})`,
        ]),
      ),
      ...paragraph(
        'Every row must be there, and every ID must stand for the UUID that it replaced.',
        [
          `CREATE TABLE ${TALLIES}_after AS\n${own.map((it) => tallyAfter(it, keys)).join('\nUNION ALL ')}`,
        ],
      ),
      `SELECT string_agg(name, ', ') INTO problem FROM (TABLE ${TALLIES} EXCEPT TABLE ${TALLIES}_after) AS lost (name);
IF problem IS NOT NULL THEN
  RAISE 'Nothing was changed, because the rows or references in % would differ.', problem;
END IF;
DROP FUNCTION ${NEW_ID_OF};
DROP TABLE ${NEW_IDS}, ${TALLIES}, ${TALLIES}_after;`,
    ],
  });
  const notes = [
    ...listed(
      'These paths of trees get the new IDs too:',
      paths.map((it) => it.fullName),
    ),
    times.note,
    'Each UUID stays in legacy_id. Stop the app before you run this.',
    '',
  ];
  return {
    ...work,
    notes: [...work.notes, ...notes],
    warnings: [...work.warnings, ...times.warnings],
  };
}

async function reasonsToRefuse({ query, keys, moved, all }: Move): Promise<string[]> {
  const isMoved = new Set(moved);
  const keyColumns = new Set(keys.flatMap(withRelatives));
  const keyTables = new Set([...keyColumns].map((column) => column.table));
  const subscribed = await query<{ reason: string }>(SUBSCRIBED, [moved.map((it) => it.tableOid)]);
  const reasons = subscribed.map(({ reason }) => reason);
  for (const { table, rawName } of all) {
    if (rawName === 'legacy_id' && keyTables.has(table)) {
      reasons.push(`${table} already has a column legacy_id. Rename it.`);
    }
  }
  for (const column of moved) {
    const { fullName } = column;
    if (!UUID_TYPES.includes(column.baseType)) {
      reasons.push(`${fullName} is ${column.type}, and only single UUIDs can be replaced.`);
    }
    if (column.default !== null && !keyColumns.has(column)) {
      reasons.push(`${fullName} has the default ${column.default}. Drop it first.`);
    }
    for (const target of column.refersTo.filter((it) => !isMoved.has(it))) {
      reasons.push(`${fullName} refers to ${target.fullName}. Name ${target.table} too.`);
    }
  }
  return reasons;
}

/** IDs backdated in one layout could meet those that another makes later. */
async function checkLayout({ query, request }: Move): Promise<string> {
  const ours = layoutRecord(request.layout);
  const [{ installed }] = await query<{ installed: string }>(
    `SELECT ${INSTALLED_LAYOUT} AS installed`,
  );
  if (installed !== ours) {
    throw new SnowflakeError(
      'LAYOUT_MISMATCH',
      `${NEXT_ID} has the layout ${installed}, but this command has ${ours}. Give the app's --layout and --epoch.`,
    );
  }
  return `IF ${INSTALLED_LAYOUT} <> ${literal(ours)} THEN
  RAISE '${NEXT_ID} has another layout than this script. Print it again.';
END IF;`;
}

/** The primary key, with the UUID in place of the ID. */
function legacyKeyOf(key: Column, all: Column[]): string {
  const others = all.filter(
    (it) => it.table === key.table && it.keyPosition !== null && it !== key,
  );
  return ['legacy_id', ...others.map(({ name }) => name)].join(', ');
}

function tallyBefore({ fullName, table, name }: Column): string {
  return `SELECT ${literal(fullName)} AS name, ${tally(`${name}::uuid`)} FROM ${table}`;
}

function tallyAfter(column: Column, keys: Column[]): string {
  const sameUuid = keys.includes(column) ? ' AND ids.old = moved.legacy_id' : '';
  return `SELECT ${literal(column.fullName)} AS name, ${tally('ids.old')}
  FROM ${column.table} AS moved LEFT JOIN ${NEW_IDS} AS ids ON ids.id = moved.${column.name}${sameUuid}`;
}

function tally(uuid: string): string {
  return `count(*) AS rows, count(${uuid}) AS uuids, sum(uuid_hash(${uuid})) AS total`;
}
