import type { ObjectLiteral, QueryRunner } from 'typeorm';
import type { Cell } from './assign-ids.js';
import { handOutRows, idsIn } from './hand-out-rows.js';
import { type ColumnMetadata, idsOf, type SnowflakeEntity } from './id-columns.js';
import { lookUpRows, type Search } from './look-up-rows.js';

export interface Conflict {
  /** Empty where any unique constraint counts, or the columns are not known. */
  columns: ColumnMetadata[];
  indexPredicate?: string;
}

export interface Insertion {
  table: SnowflakeEntity;
  entities: ObjectLiteral[];
  assigned: Cell[];
  conflict: Conflict | undefined;
  /** Whether a row may end up with another ID than its entity holds. */
  uncertain: boolean;
  /** The columns that tell rows with the same IDs apart. */
  tieBreakers: ColumnMetadata[];
}

export interface Match {
  /** The IDs in the entity's row. Undefined if it has no row. */
  ids: unknown[] | undefined;
  /** What RETURNING gave for it. Undefined if it was skipped. */
  returned: ObjectLiteral | undefined;
}

/** Finds the row of each entity after an insert that may have updated or skipped some. */
export async function matchRows(
  insertion: Insertion,
  rows: ObjectLiteral[],
  queryRunner: QueryRunner,
): Promise<Match[]> {
  const { table, entities, tieBreakers } = insertion;
  if (rows.length === entities.length)
    return rows.map((row) => ({ ids: idsIn(table, row), returned: row }));

  const returned = new Set(rows.map((row) => idsIn(table, row).join()));
  const fresh = new Set(
    insertion.assigned.map(({ id, entity }) => id.column.getEntityValue(entity)),
  );
  const found: (unknown[] | undefined)[] = [];
  const searches: Search[] = [];
  entities.forEach((entity, index) => {
    const ids = idsOf(table, entity);
    // In an upsert, a supplied ID may also come back from the update that another entity caused.
    const certain = !insertion.conflict?.columns.length || ids.some((id) => fresh.has(id));
    if (certain && returned.has(ids.join())) found[index] = ids;
    else searches.push(searchFor(insertion, entity, index, fresh));
  });
  for (const [index, row] of await lookUpRows(table, searches, queryRunner)) {
    found[index] = idsIn(table, row);
  }

  const handed = handOutRows(table, entities, found, rows, tieBreakers);
  return entities.map((_, index) => ({ ids: found[index], returned: handed[index] }));
}

/** By the conflict columns if they single out a row, else by the IDs that the entity came with. */
function searchFor(
  { conflict, table }: Insertion,
  entity: ObjectLiteral,
  index: number,
  fresh: Set<unknown>,
): Search {
  const hasValue = (column: ColumnMetadata): boolean => {
    const value: unknown = column.getEntityValue(entity);
    return (value === undefined ? (column.default ?? null) : value) !== null;
  };
  if (conflict?.columns.length && conflict.columns.every(hasValue)) {
    return { index, entity, ...conflict };
  }
  const own = table.generated.map(({ column }) => column).filter(hasValue);
  const supplied = own.filter((column) => !fresh.has(column.getEntityValue(entity)));
  // A new ID that RETURNING did not list is in no row.
  return { index, entity, columns: supplied.length > 0 || table.canReturn ? supplied : own };
}
