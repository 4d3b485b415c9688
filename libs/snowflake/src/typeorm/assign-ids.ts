import type { DataSource, EntityMetadata, ObjectLiteral } from 'typeorm';
import { SnowflakeError } from '../id/error.js';
import { toId } from '../id/to-id.js';
import { findIdSource } from './generators.js';
import { checkFits, type IdColumn, snowflakeEntities } from './id-columns.js';
import { fromBigInt } from './id-value.js';

export interface NewRow {
  metadata: EntityMetadata;
  entity: ObjectLiteral;
}

export interface Assignment<Row> extends IdColumn {
  row: Row;
}

/** Fills each generated column that has no value, and checks the IDs that the user supplied. */
export async function assignIds<Row extends NewRow>(rows: Row[]): Promise<Assignment<Row>[]> {
  const missing: Assignment<Row>[] = [];
  for (const row of rows) {
    for (const id of snowflakeEntities.get(row.metadata)!.generated) {
      const value: unknown = id.column.getEntityValue(row.entity);
      if (value === undefined || (value === null && !id.column.isNullable)) {
        missing.push({ ...id, row });
      } else if (value !== null && typeof value !== 'function') {
        id.column.setEntityValue(row.entity, fromBigInt(id.type, toId(value), id.owner));
      }
    }
  }
  if (missing.length === 0) return missing;

  const { dataSource } = snowflakeEntities.get(rows[0].metadata)!;
  const source = findIdSource(dataSource);
  if (!source) throw noGenerator(missing[0].owner, dataSource);
  const generator = await source.generatorFor(dataSource);
  for (const { row, type } of missing)
    if (type === 'number') checkFits(row.metadata, generator.layout);
  const ids = await generator.nextIdsAsync(missing.length);
  missing.forEach(({ row, column, type, owner }, index) => {
    column.setEntityValue(row.entity, fromBigInt(type, ids[index], owner));
  });
  return missing;
}

/** Takes back IDs that went into no row. */
export function unassignIds(assigned: Assignment<NewRow>[]): void {
  for (const { row, column } of assigned) column.setEntityValue(row.entity, undefined);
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
