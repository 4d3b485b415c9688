import { literal } from '../../stores/postgres/statements.js';
import { referencesLeftBehind } from '../refusals.js';
import { legacyKeyOf, reasonsNotToRekey, rekeyNotes, treePathsOf } from '../rekey.js';
import { listOf } from '../request.js';
import { backdate, NEW_ID_OF, NEW_IDS } from './backdate.js';
import { type Column, withRelatives, type Move } from './columns.js';
import { checkLayout, checkNextId, NEXT_ID } from './next-id-checks.js';
import { retype } from './retype.js';
import type { Work } from './script.js';
import { paragraph } from './text.js';

/** TypeORM stores a plain `string` property as varchar, so keys and references are often text. */
export const UUID_TYPES = ['uuid', 'text', 'character varying', 'character'];

const TALLIES = 'pg_temp.snowflake_tallies';
const NEW_PATH_OF = 'pg_temp.snowflake_new_path';

/**
 * Puts the new IDs into a tree's path. If the UUIDs stayed there, TypeORM would move a branch and
 * leave its paths behind, with no error. The UUID of a deleted ancestor has no ID, so it stays.
 */
const CREATE_NEW_PATH = `CREATE FUNCTION ${NEW_PATH_OF}(path text) RETURNS text LANGUAGE plpgsql STABLE STRICT AS $function$
DECLARE
  part text;
BEGIN
  FOR part IN SELECT (regexp_matches(path, '[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}', 'gi'))[1] LOOP
    path := replace(path, part, coalesce((SELECT id::text FROM ${NEW_IDS} WHERE old = part::uuid), part));
  END LOOP;
  RETURN path;
END $function$;`;

const SUBSCRIBED = `
SELECT format('%s is filled by a subscription, so its IDs must come from the publisher.', srrelid::regclass)
FROM pg_subscription_rel WHERE srrelid = ANY ($1)`;

/** Replaces each UUID key and its references with backdated IDs. */
export async function rekey(move: Move): Promise<Work> {
  const { query, keys, moved } = move;
  const backdating = await backdate(move);
  const checks = [await checkNextId(query, keys), await checkLayout(move)];
  const own = moved.filter((column) => !column.isInherited);
  const paths = treePathsOf(move);
  const hasPaths = paths.length > 0;

  const work = await retype(move, {
    changed: [...moved, ...paths],
    reasons: await reasonsToRefuse(move),
    clauses: (column) => (paths.includes(column) ? [newPath(column)] : newId(column, keys)),
    before: [
      ...checks,
      ...backdating.paragraphs,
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
      ...(hasPaths ? [`DROP FUNCTION ${NEW_PATH_OF};`] : []),
      ...paragraph(
        'New rows get new IDs, and old ones can still be found by their UUID.',
        keys.flatMap((key) => [
          `ALTER TABLE ${key.table} ALTER COLUMN ${key.name} SET DEFAULT ${NEXT_ID}`,
          `ALTER TABLE ${key.table} ADD UNIQUE (${legacyKeyOf(move, key).join(', ')})`,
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
  const notes = [...work.notes, ...rekeyNotes(move, backdating.note)];
  return { ...work, notes, warnings: [...work.warnings, ...backdating.warnings] };
}

async function reasonsToRefuse(move: Move): Promise<string[]> {
  const { query, keys, moved } = move;
  const canHoldUuid = ({ baseType }: Column): boolean => UUID_TYPES.includes(baseType);
  return [
    ...(await listOf(query, SUBSCRIBED, [moved.map((it) => it.tableOid)])),
    ...reasonsNotToRekey(move, keys.flatMap(withRelatives), canHoldUuid),
    ...referencesLeftBehind(moved),
  ];
}

function newPath({ name, declaredType }: Column): string {
  return `ALTER COLUMN ${name} TYPE ${declaredType} USING ${NEW_PATH_OF}(${name})`;
}

/** A key's UUID is also copied into legacy_id. */
function newId(column: Column, keys: Column[]): string[] {
  const { name, fullName } = column;
  return [
    ...(keys.includes(column) ? [`ALTER COLUMN legacy_id TYPE uuid USING ${name}::uuid`] : []),
    `ALTER COLUMN ${name} TYPE bigint USING ${NEW_ID_OF}(${name}::uuid, ${literal(fullName)})`,
  ];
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
