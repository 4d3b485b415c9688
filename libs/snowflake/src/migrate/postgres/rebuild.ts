// Postgres cannot change a column's type under a view, a policy and the like. So the script drops
// all that depends on the columns, changes them, and makes it all again.
import { unique } from '../columns.js';
import { refuse } from '../refusals.js';
import { listOf, type Query } from '../request.js';
import type { Column, Move } from './columns.js';
import { type Definition, DEFINITIONS } from './definitions.js';
import { addressesOf, type Dependent, dependentsOf, isRebuilt, WITH_PARTS } from './dependents.js';
import { withOwnerOf } from './owner.js';
import { rehearse } from './rehearse.js';

export interface Rebuild {
  /** The OIDs of the tables and views that these statements touch. */
  relations: number[];
  viewLocks: string[];
  drops: string[];
  creates: string[];
  /** These fill the materialized views. */
  refreshes: string[];
}

const COMMENTS = `${WITH_PARTS}
SELECT DISTINCT format('COMMENT ON %s %s IS %L',
  CASE WHEN d.objsubid > 0 THEN 'COLUMN' WHEN type = 'table constraint' THEN 'CONSTRAINT'
    WHEN type = 'statistics object' THEN 'STATISTICS' ELSE upper(type) END,
  identity, description)
FROM part JOIN pg_description d ON (classoid, objoid) = (classid, objid),
  pg_identify_object(classoid, objoid, d.objsubid)
ORDER BY 1`;

/** A column whose type is a table's whole row keeps Postgres from rewriting that table. */
const STORED_ROWS = `
SELECT format('%s.%I stores whole rows of %s.', attrelid::regclass, attname, typrelid::regclass)
FROM pg_type t JOIN pg_attribute ON atttypid IN (t.oid, typarray) JOIN pg_class c ON c.oid = attrelid
WHERE typrelid = ANY ($1) AND relkind NOT IN ('v', 'm')`;

/** Plans the work around making these columns `bigint`, or refuses it with all the reasons. */
export async function planRebuild(
  move: Move,
  changed: Column[],
  otherReasons: string[],
): Promise<Rebuild> {
  const { query, keys } = move;
  const tables = unique(changed.map((column) => column.tableOid));
  const dependents = await dependentsOf(query, changed);
  const rebuilt = dependents.filter(isRebuilt);
  const definitions = await definitionsOf(query, rebuilt, keys[0].table);

  refuse([
    ...otherReasons,
    ...changed.flatMap(({ fullName, obstacle }) => (obstacle ? `${fullName} ${obstacle}.` : [])),
    ...(await listOf(query, STORED_ROWS, [tables])),
    ...dependents
      .filter((object) => object.kind === null || (object.isTied && isRebuilt(object)))
      .map(
        ({ description }) =>
          `${description} depends on a column that changes, and cannot be carried over. ` +
          'Drop it, and make it again afterwards.',
      ),
    ...definitions.flatMap(({ obstacle }, at) =>
      obstacle ? `${rebuilt[at].description} ${obstacle}.` : [],
    ),
    ...(await rehearse(move, dependents)),
  ]);

  // Postgres makes a check again by itself, but forgets the comment on a partition's copy.
  const commented = dependents.filter(({ kind }) => kind !== 'kept');
  const comments = await listOf(query, COMMENTS, addressesOf(commented));
  return {
    relations: unique([...tables, ...definitions.flatMap((it) => it.tables)]),
    viewLocks: definitions.flatMap(({ lock }) => lock ?? []).toReversed(),
    drops: definitions.flatMap(({ drop }) => drop ?? []).toReversed(),
    creates: [
      ...definitions.flatMap(({ create }) => create.filter((statement) => statement !== null)),
      ...comments,
    ],
    refreshes: definitions.flatMap(({ refresh }) => refresh ?? []),
  };
}

async function definitionsOf(
  query: Query,
  objects: Dependent[],
  firstTable: string,
): Promise<Definition[]> {
  const found = new Map<string, Definition>();
  for (const [kind, text] of Object.entries(DEFINITIONS)) {
    const oids = objects.filter((object) => object.kind === kind).map(({ oid }) => oid);
    if (oids.length === 0) continue;
    const rows = await query<Definition>(`WITH ${withOwnerOf(firstTable)} ${text}`, [oids]);
    for (const row of rows) found.set(`${kind} ${row.oid}`, row);
  }
  return objects.map(({ kind, oid }) => found.get(`${kind} ${oid}`)!);
}
