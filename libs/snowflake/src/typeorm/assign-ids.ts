import type { DataSource, ObjectLiteral } from 'typeorm';
import { SnowflakeError } from '../id/error.js';
import { toId } from '../id/to-id.js';
import { findIdSource } from './generators.js';
import { checkFits, type IdColumn, type SnowflakeEntity } from './id-columns.js';
import { fromBigInt } from './id-value.js';

/** A generated column of one entity. */
export interface Cell {
  id: IdColumn;
  entity: ObjectLiteral;
}

/** The generated columns that have no value. IDs that the user supplied are checked on the way. */
export function emptyCells({ generated }: SnowflakeEntity, entity: ObjectLiteral): Cell[] {
  const empty: Cell[] = [];
  for (const id of generated) {
    const value: unknown = id.column.getEntityValue(entity);
    if (value === undefined || (value === null && !id.column.isNullable))
      empty.push({ id, entity });
    else if (value !== null && typeof value !== 'function') write({ id, entity }, toId(value));
  }
  return empty;
}

export async function assignIds(dataSource: DataSource, cells: Cell[]): Promise<void> {
  if (cells.length === 0) return;
  const source = findIdSource(dataSource);
  if (!source) throw noGenerator(cells[0].id.owner, dataSource);
  const generator = await source.generatorFor(dataSource);
  checkFits(cells.find(({ id }) => id.type === 'number')?.id, generator.layout);
  const ids = await generator.nextIdsAsync(cells.length);
  cells.forEach((cell, index) => write(cell, ids[index]));
}

/** Takes back IDs that went into no row. */
export function unassignIds(cells: Cell[]): void {
  for (const { id, entity } of cells) id.column.setEntityValue(entity, undefined);
}

function write({ id, entity }: Cell, value: bigint): void {
  id.column.setEntityValue(entity, fromBigInt(id.type, value, id.owner));
}

function noGenerator(owner: string, dataSource: DataSource): SnowflakeError {
  const options =
    dataSource.options.type === 'postgres'
      ? '{ store: postgresStore({ connectionString }) }'
      : '{ workerId }';
  return new SnowflakeError(
    'NO_GENERATOR',
    `${owner} needs an ID, but there is no generator. In Nest, import SnowflakeModule.forRoot(). ` +
      `Elsewhere, first call useGenerator(await createGenerator(${options})), ` +
      'with the same database and layout as the app.',
  );
}
