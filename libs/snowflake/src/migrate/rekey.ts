// What `rekey` refuses, and what it says, on every server.
import type { TableColumn } from './columns.js';
import type { MoveOf } from './request.js';
import { listedColumns } from './text.js';

/** `keys` has the key of each named table, and on Postgres of its partitions and children too. */
export function reasonsNotToRekey<Column extends TableColumn>(
  { moved, all }: MoveOf<Column>,
  keys: Column[],
  canHoldUuid: (column: Column) => boolean,
): string[] {
  const keyTables = new Set(keys.map(({ table }) => table));
  return [
    ...all
      .filter(({ table, name }) => /^legacy_id$/i.test(name) && keyTables.has(table))
      .map(({ table }) => `${table} already has a column legacy_id. Rename it.`),
    ...moved
      .filter((column) => !canHoldUuid(column))
      .map(
        ({ fullName, type }) => `${fullName} is ${type}, and only single UUIDs can be replaced.`,
      ),
    ...moved
      .filter((column) => column.default !== null && !keys.includes(column))
      .map(({ fullName }) => `${fullName} has a default. Drop it first.`),
  ];
}

/** TypeORM's materialized-path trees keep the keys of a row's ancestors in `mpath`, as "a.b.c.". */
export function treePathsOf<Column extends TableColumn>({ all, moved }: MoveOf<Column>): Column[] {
  const parents = moved.filter(({ table, refersTo }) => refersTo.some((it) => it.table === table));
  const paths = all.filter(({ rawName, type }) => rawName === 'mpath' && /char|text/.test(type));
  return paths.filter(({ table }) => parents.some((parent) => parent.table === table));
}

/** The columns of the unique index on `legacy_id`: the primary key's, with the ID replaced. */
export function legacyKeyOf({ all }: MoveOf<TableColumn>, key: TableColumn): string[] {
  const primary = all.filter((it) => it.table === key.table && it.keyPosition !== null);
  return ['legacy_id', ...primary.filter((it) => it !== key).map(({ name }) => name)];
}

export function rekeyNotes(move: MoveOf<TableColumn>, timeNote: string): string[] {
  return [
    ...listedColumns('These paths of trees get the new IDs too:', treePathsOf(move)),
    timeNote,
    'Each UUID stays in legacy_id. Stop the app before you run this.',
    '',
  ];
}
