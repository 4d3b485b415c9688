import { literal } from '../../stores/postgres/statements.js';
import { unique } from '../columns.js';
import { refuse } from '../refusals.js';
import { listOf } from '../request.js';
import { listed, listedColumns } from '../text.js';
import { type Column, columnAddresses, withRelatives, type Move } from './columns.js';
import { checkHighestIds, checkNextId, NEXT_ID } from './next-id-checks.js';
import type { Work } from './script.js';
import { paragraph } from './text.js';
import { isNarrow } from './widen.js';

interface Sequence {
  name: string;
  isIdentity: boolean;
  /** Whether it belongs to one of the keys. */
  isOwned: boolean;
  /** What else takes numbers from it. */
  otherUsers: string[];
}

/** $2 and $3 are the tables and the numbers of the columns that switch. */
const SEQUENCES = `
WITH switched (table_oid, number) AS (SELECT * FROM unnest($2::oid[], $3::integer[]))
SELECT name, coalesce(owner.deptype = 'i', false) AS "isIdentity", owner.objid IS NOT NULL AS "isOwned",
  ARRAY(
    SELECT pg_describe_object(classid, objid, objsubid) FROM pg_depend
    -- On Postgres 13, a sequence has a row type as an internal part.
    WHERE (refclassid, refobjid) = ('pg_class'::regclass, name::regclass) AND deptype <> 'i' AND NOT EXISTS (
      SELECT FROM pg_attrdef d JOIN switched ON (adrelid, adnum) = (table_oid, number)
      WHERE (d.tableoid, d.oid) = (classid, objid))
    -- pg_depend misses a name that is only text, in a function or in a very old default.
    UNION SELECT 'function ' || oid::regprocedure FROM pg_proc WHERE strpos(lower(prosrc), raw_name) > 0
    UNION SELECT pg_describe_object(tableoid, oid, 0) FROM pg_attrdef, pg_get_expr(adbin, adrelid) AS expression
    WHERE strpos(lower(expression), raw_name) > 0 AND expression LIKE '%::text%' AND (adrelid, adnum) NOT IN (TABLE switched)
    ORDER BY 1) AS "otherUsers"
FROM unnest($1::text[]) AS name
CROSS JOIN LATERAL (SELECT lower(relname) FROM pg_class WHERE oid = name::regclass) AS names (raw_name)
LEFT JOIN pg_depend owner ON (classid, objid) = ('pg_class'::regclass, name::regclass)
  AND refclassid = classid AND (refobjid, refobjsubid) IN (TABLE switched)`;

/** Range and list partitions were laid out for small numbers, so a new ID may fit none. */
const PARTITIONED = `
SELECT format('%s is partitioned by range or list on %I, and new IDs may fit no partition.', attrelid::regclass, attname)
FROM unnest($1::oid[], $2::integer[]) AS given (attrelid, attnum) JOIN pg_attribute USING (attrelid, attnum)
JOIN pg_partitioned_table ON partrelid = attrelid AND attnum = ANY (partattrs) AND partstrat <> 'h'`;

/** Makes next_id() each key's default. There is no work if they all have it. */
export async function switchToNextId(move: Move): Promise<Work | undefined> {
  const { query, keys, moved } = move;
  const pending = keys.filter((key) => key.default !== NEXT_ID);
  if (pending.length === 0) return undefined;
  const switched = pending.flatMap(withRelatives);
  const sequences = await query<Sequence>(SEQUENCES, [
    unique(switched.flatMap((column) => column.sequence ?? [])),
    ...columnAddresses(switched),
  ]);
  refuse([
    ...moved.filter(isNarrow).map((it) => `${it.fullName} is still ${it.type}. Run widen first.`),
    ...pending.flatMap(reasonsNotToSwitch),
    ...sequences
      .filter(({ isIdentity, otherUsers }) => isIdentity && otherUsers.length > 0)
      .map(
        (it) => `${it.name} goes with its identity, but ${it.otherUsers.join(' and ')} uses it.`,
      ),
    ...(await listOf(query, PARTITIONED, columnAddresses(moved))),
  ]);
  const checks = [await checkNextId(query, pending), ...(await checkHighestIds(query, pending))];
  const isDropped = (it: Sequence): boolean => it.isOwned && it.otherUsers.length === 0;

  return {
    notes: [
      ...listedColumns(`These keys get ${NEXT_ID} as their default:`, pending),
      ...listed(
        'These sequences stay, since something else may use them:',
        sequences.filter((it) => !isDropped(it)).map(({ name }) => name),
      ),
      'Run this only when every copy of the app reads IDs as strings.',
      '',
    ],
    warnings: listed(
      'These keys are not filled by a sequence. If another generator than this library fills them, stop it, or it could make the same ID as next_id():',
      pending
        .filter((key) => !key.sequence && !key.default?.startsWith('nextval('))
        .map((key) => `${key.fullName} (${key.default ?? 'no default'})`),
    ),
    tables: unique(pending.map((key) => key.table)),
    viewLocks: [],
    rewritten: [],
    body: [
      ...checks,
      ...sequences.map(checkSequence),
      ...paragraph('Replace the sequences.', [
        ...pending.flatMap(({ table, name, isIdentity }) => [
          ...(isIdentity ? [`ALTER TABLE ${table} ALTER COLUMN ${name} DROP IDENTITY`] : []),
          `ALTER TABLE ${table} ALTER COLUMN ${name} SET DEFAULT ${NEXT_ID}`,
        ]),
        ...sequences
          .filter((it) => isDropped(it) && !it.isIdentity)
          .map(({ name }) => `DROP SEQUENCE ${name}`),
      ]),
    ],
  };
}

function reasonsNotToSwitch({ fullName, refersTo, isGenerated, table }: Column): string[] {
  return [
    ...refersTo
      .filter((target) => target.table !== table)
      .map(
        (target) =>
          `${fullName} takes its values from ${target.fullName}. Name only ${target.table}.`,
      ),
    ...(isGenerated ? [`${fullName} is a generated column.`] : []),
  ];
}

function checkSequence({ name }: Sequence): string {
  const last = `pg_sequence_last_value(${literal(name)})`;
  return `-- New IDs must be above all that the sequence gave.
IF ${last} >= ${NEXT_ID} THEN
  RAISE 'The sequence % is already past the IDs of this layout, so the two could meet.', ${literal(name)};
END IF;
RAISE NOTICE 'The sequence % stopped at %.', ${literal(name)}, coalesce(${last}, 0);`;
}
